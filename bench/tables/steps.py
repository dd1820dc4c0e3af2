"""Whole training steps of stock models: as they are, in deterministic mode and under enable()."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

import samesum.torch
from bench.cases import Case
from bench.libraries import Job, deterministic_torch
from bench.models import MODELS, STOCK_MODELS
from bench.results import DETERMINISTIC
from bench.runner import Problem
from bench.stock_kernels import remove_kernels

COMPARED_STEPS = 4
CHECKED_LOSSES = 2
"""The loss before and after one update. Later ones drift apart by rounding alone."""
BATCH_SECONDS = 0.08

Mode = Callable[[], contextlib.AbstractContextManager[Any]]


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    samesum.torch.enable()
    try:
        yield
    finally:
        samesum.torch.disable()
        remove_kernels()


def cases(scale: float, names: Iterable[str] = MODELS) -> list[Case]:
    """Below a scale of 1, the models are only large enough to show that they run."""
    return [Case("steps", name, "tiny" if scale < 1 else "all") for name in names]


class _Training:
    def __init__(self, case: Case, device: torch.device, backend: str | None = None) -> None:
        torch.manual_seed(0)
        with device:
            self._model = model = (MODELS | STOCK_MODELS)[case.case](case.group == "tiny")
        model.to(device)  # some libraries make a few parameters on the CPU
        self._loss = torch.compile(model, backend=backend) if backend else model
        self._optimiser = model.optimiser()
        self.losses: list[Tensor] = []

    def _backward(self) -> None:
        loss = self._loss()
        loss.backward()
        self.losses.append(loss.detach())

    def step(self) -> list[Tensor]:
        self._backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        return self.losses

    def state_after(self, steps: int) -> list[Tensor]:
        """The losses, the weights and the next step's gradients."""
        torch.manual_seed(0)  # for dropout and sampling
        for _ in range(steps):
            self.step()
        self._backward()
        weights = list(self._model.parameters())
        gradients = [x.grad.to_dense() for x in weights if x.grad is not None]
        self._optimiser.zero_grad()
        return [*self.losses, *weights, *gradients]


def _job(case: Case, device: torch.device, mode: Mode, backend: str | None) -> Job:
    """Trains twice from the seed, to see whether the bits repeat. The second model goes on."""
    runs = [_Training(case, device, backend) for _ in range(2)]
    with mode():
        states = [run.state_after(COMPARED_STEPS) for run in runs]
    note = "repeats" if all(map(torch.equal, *states)) else "differs"
    # Turning the switch on discards all compiled code, so the next step of each compiles again.
    return Job(runs[1].step, mode=mode, cools_down=True, can_be_captured=False, note=note)


def _read(losses: list[Tensor]) -> Tensor:
    if not losses[-1].isfinite():
        raise ArithmeticError(f"the loss is {losses[-1].item()}")
    return torch.stack(losses[:CHECKED_LOSSES])


def posed(case: Case, ways: dict[str, tuple[Mode, str | None]]) -> Problem:
    """Each way is a mode and a back end for torch.compile. Their losses must be plain PyTorch's."""
    device = torch.get_default_device()

    def expected() -> Tensor:
        return _read(_Training(case, device).state_after(CHECKED_LOSSES)[:CHECKED_LOSSES]).double()

    contenders: Any = {x: functools.partial(_job, case, device, *way) for x, way in ways.items()}
    least_precise = torch.bfloat16
    return Problem(
        "step", contenders, expected, least_precise, 0, read=_read, batch_seconds=BATCH_SECONDS
    )


def problems(case: Case) -> list[Problem]:
    modes: dict[str, Mode] = {
        "samesum": enabled,
        "torch": contextlib.nullcontext,
        DETERMINISTIC: deterministic_torch,
    }
    return [posed(case, {name: (mode, None) for name, mode in modes.items()})]
