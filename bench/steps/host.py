"""The host's time in `index_add` with autograd, at sizes where launches bound a call."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import samesum.torch
from bench.steps.training import Settings

OURS, THEIRS = "samesum.torch", "torch"
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    OURS: samesum.torch.index_add,
    THEIRS: torch.index_add,
}
SIZES = ((100, 10, 8), (36_000, 4_096, 128))  # entries, rows, width
CALLS = 40  # few enough that the device's queue never fills and makes the host wait
BATCHES = 25
WITH_BACKWARD = "with its backward"


def _with_backward(forward: Callable[[], Tensor], values: Tensor, grad: Tensor) -> object:
    return torch.autograd.grad(forward(), values, grad)


def _batch(call: Callable[[], object], settings: Settings) -> float:
    settings.wait()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS


def _medians(calls: dict[str, Callable[[], object]], settings: Settings) -> dict[str, float]:
    batches = 1 if settings.tiny else BATCHES
    turns = [{name: _batch(x, settings) for name, x in calls.items()} for _ in range(1 + batches)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in calls}


def measure(settings: Settings) -> Iterator[tuple[str, dict[str, float]]]:
    """Each case's seconds a call, by library. Nothing timed waits for the device."""
    for entries, rows, width in SIZES[:1] if settings.tiny else SIZES:
        with settings.device:
            table, index = torch.randn(rows, width), torch.randint(rows, (entries,))
            values = torch.randn(entries, width, requires_grad=True)
        forwards = {x: functools.partial(f, table, 0, index, values) for x, f in FUNCTIONS.items()}
        both = {x: functools.partial(_with_backward, f, values, table) for x, f in forwards.items()}
        case = f"{entries:,} entries of width {width}"
        yield case, _medians({**forwards}, settings)
        yield f"{case}, {WITH_BACKWARD}", _medians({**both}, settings)
