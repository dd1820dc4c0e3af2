"""Checks and times the contenders of one problem."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import samesum
from bench import tables, timing
from bench.cases import Case
from bench.libraries import Contenders, Job, as_tensor, wait_for_torch
from bench.results import Row

KEPT_BYTES = 2**34
"""What PyTorch may keep of a GPU without using it. JAX and CuPy cannot draw on that."""


@dataclass
class Problem:
    """One operation on one case's data."""

    operation: str
    contenders: Contenders
    expected: Callable[[], Tensor]
    """The result in float64. It takes the most memory, so it is computed when it is needed."""
    dtype: torch.dtype
    addends: int = 1
    """Of the longest sum. With the dtype, it decides how large a correct result's error can be."""
    bytes: int = 0
    """Of the floor, if there is one."""
    read: Callable[[Any], Tensor] = as_tensor
    """Takes what is to be checked from a contender's result."""
    reset: Callable[[], object] = lambda: None
    """Restores an operand that the contenders change."""
    batch_seconds: float | None = None

    def __post_init__(self) -> None:
        self.expected = functools.cache(self.expected)

    def tolerance(self, is_ours: bool) -> float:
        """Rounding errors of a sum grow as a random walk. Peers may sum half types in half."""
        summed_in = torch.promote_types(self.dtype, torch.float32) if is_ours else self.dtype
        walk = 4 * torch.finfo(summed_in).eps * math.sqrt(self.addends)
        return min(torch.finfo(self.dtype).eps + walk, 0.5)


def problems(table: str, case: Case, device: torch.device) -> list[Problem]:
    """The same data in every process, with nothing left of the last case's compiled code."""
    module = tables.load(table)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.compiler.reset()  # or it would give up on a function after a few shapes
    torch.manual_seed(0)
    with device:
        return module.problems(case)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:160]


def release_memory() -> None:
    if torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > KEPT_BYTES:
        torch.cuda.empty_cache()


@contextlib.contextmanager
def _recording_errors(row: Row) -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, ModuleNotFoundError) as reason:
        row.verdict, row.note = "unsupported", describe(reason)
    except Exception as error:  # each library has its own, and none may end the run
        row.verdict, row.note = "failed", describe(error)


def _check(problem: Problem, job: Job, row: Row, on_gpu: bool) -> None:
    """Makes the job's first call, and fills in the row's error and memory."""
    wait_for_torch()
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.max_memory_allocated()
    with job.mode():
        job.wait(result := job.call())
    if on_gpu:
        row.peak_mib = (torch.cuda.max_memory_allocated() - held) / 2**20 or None
    samesum.synchronize()  # raises any error that a kernel has found
    found, expected = problem.read(result), (job.expected or problem.expected)()
    if found.shape != expected.shape:
        raise ValueError(f"the result has shape {tuple(found.shape)}, not {tuple(expected.shape)}")
    row.error, row.note = (
        float(torch.dist(found.to(expected), expected) / expected.norm()),
        job.note,
    )
    if not row.error <= (allowed := problem.tolerance(row.is_ours)):
        row.verdict, row.note = "wrong", f"its error is beyond {allowed:.2g}"


def measure(problem: Problem, rows: list[Row], device: torch.device) -> None:
    """Fills in the rows. Their contenders take turns, so that a busy spell falls on them all."""
    on_gpu, watches = device.type == "cuda", []
    batch_seconds = problem.batch_seconds or timing.BATCH_SECONDS[device.type]
    for row in rows:
        with _recording_errors(row):
            release_memory()
            problem.reset()
            job = problem.contenders[row.contender]()
            _check(problem, job, row, on_gpu)
            if row.verdict == "timed":
                watches.append((row, timing.Stopwatch(job, batch_seconds)))
    for row, watch in watches * (timing.BATCHES - 1):
        with _recording_errors(row):
            watch.time_another()
    for row, watch in watches:
        if row.verdict != "timed":
            continue
        row.python_us, row.spread = watch.seconds * 1e6, watch.spread
        if problem.bytes:
            row.floor_us = problem.bytes / timing.copy_bandwidth(device) * 1e6
        if on_gpu and watch.job.can_be_captured and not watch.is_slow:
            try:
                row.graph_us = timing.graph_seconds(watch) * 1e6
            except Exception as error:  # its time through Python still stands
                row.note = f"not captured: {describe(error)}"
