"""Trains a model from the seed for a few steps: to time it, or to profile it."""

import gc
import hashlib
import statistics
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

import samesum
from bench.results import describe
from bench.steps.models import Model
from bench.steps.modes import MODES
from bench.steps.results import Outcome

PROFILE_ROWS = 20
_INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(frozen=True)
class Settings:
    device: torch.device
    tiny: bool
    steps: int
    """Of a run, after the one that warms it up."""
    turns: int

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize(self.device)


class _Training:
    def __init__(self, kind: type[Model], mode: str, settings: Settings) -> None:
        gc.collect()  # so that nothing of the last run counts towards this one's memory
        torch.manual_seed(0)
        with settings.device:
            self.model = model = kind(settings.tiny)
        backend = MODES[mode].backend
        self._loss = torch.compile(model, backend=backend) if backend else model
        self._optimiser, self._settings = model.optimiser(), settings
        self.losses: list[Tensor] = []

    def step(self) -> float:
        """Seconds, from an idle device to an idle device."""
        self._settings.wait()
        start = time.perf_counter()
        self._optimiser.zero_grad()
        loss = self._loss()
        loss.backward()
        self._optimiser.step()
        self._settings.wait()
        seconds = time.perf_counter() - start
        self.losses.append(loss.detach())
        return seconds

    def state(self) -> Iterator[Tensor]:
        yield torch.stack(self.losses)
        yield from self.model.state_dict().values()
        for grad in (x.grad for x in self.model.parameters() if x.grad is not None):
            yield from (grad._indices(), grad._values()) if grad.is_sparse else (grad,)


def checksum(tensors: Iterable[Tensor]) -> str:
    """Only one word of each tensor leaves the device: its bits times odd factors, summed."""
    words = []
    for tensor in tensors:
        bits = tensor.view(_INTEGERS[tensor.element_size()]).flatten()
        generator = torch.Generator(bits.device).manual_seed(0)
        factors = torch.empty_like(bits, dtype=torch.int64).random_(generator=generator)
        words.append(factors.bitwise_or_(1).mul_(bits).sum())
    return hashlib.sha256(torch.stack(words).cpu().numpy().tobytes()).hexdigest()[:16]


def _run(kind: type[Model], mode: str, settings: Settings) -> tuple[Outcome, list[float]]:
    training = _Training(kind, mode, settings)
    with MODES[mode].switch() as coverage:
        training.step()  # compiles, and makes the optimiser's state
        if settings.on_gpu:
            torch.cuda.reset_peak_memory_stats()
        times = [training.step() for _ in range(settings.steps)]
    samesum.synchronize()  # raises any error that a kernel has found
    peak = torch.cuda.max_memory_allocated() if settings.on_gpu else None
    if not (loss := training.losses[-1]).isfinite():
        raise ArithmeticError(f"the loss is {loss.item()}")  # which would seem to repeat
    outcome = Outcome(peak=peak, loss=loss.item(), checksum=checksum(training.state()))
    if coverage is not None:
        outcome.taken, outcome.missed = dict(coverage.taken), dict(coverage.missed)
    return outcome, times


def measure(
    kind: type[Model], modes: list[str], settings: Settings
) -> Iterator[tuple[str, Outcome]]:
    """The modes take turns, so that a slow spell of the host falls on all of them."""
    runs: dict[str, list[tuple[Outcome, list[float]]]] = {mode: [] for mode in modes}
    for turn in range(settings.turns):
        for mode in list(runs):
            try:
                runs[mode].append(_run(kind, mode, settings))
            except Exception as error:  # of any kind, and none may end the other modes
                del runs[mode]
                yield mode, Outcome(failure=describe(error))
                continue
            if turn == settings.turns - 1:
                outcomes, times = zip(*runs[mode], strict=True)
                seconds = statistics.median(each for run in times for each in run)
                repeats = len({outcome.checksum for outcome in outcomes}) == 1
                yield mode, replace(outcomes[0], seconds=seconds, repeats=repeats)


def profile(kind: type[Model], mode: str, settings: Settings) -> str:
    """The kernels and operators that take longest in one warm step."""
    training = _Training(kind, mode, settings)
    with MODES[mode].switch():
        for _ in range(2):
            training.step()
        with torch.profiler.profile() as profiler:
            training.step()
    events = profiler.key_averages()
    clocks = ("device", "cpu") if settings.on_gpu else ("cpu",)
    return "\n".join(
        events.table(f"self_{clock}_time_total", row_limit=PROFILE_ROWS) for clock in clocks
    )
