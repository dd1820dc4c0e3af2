"""Times a job by the host's clock, round batches of calls that end with a wait."""

import contextlib
import functools
import math
import statistics
import time

import torch

from bench.libraries import Job, eager, on_stream

BATCHES = 5
BATCH_SECONDS = {"cuda": 0.003, "cpu": 0.01}
SLOW = 8
"""A call that is as long as this many batches is timed once."""
CALLS_IN_GRAPH = 20
COPIED_BYTES = {"cuda": 2**30, "cpu": 2**28}  # well beyond the caches


def _batch(job: Job, calls: int) -> float:
    """Seconds a call."""
    with job.mode():
        if job.cools_down:
            job.wait(job.call())
        call, start = job.call, time.perf_counter()
        for _ in range(calls - 1):
            call()
        job.wait(call())
        return (time.perf_counter() - start) / calls


class Stopwatch:
    """The batches of one warm job. Making it times the first."""

    def __init__(self, job: Job, batch_seconds: float) -> None:
        self.job, self.calls, each = job, 1, _batch(job, 1)
        # A short batch is mostly its wait, so it can take a few rounds to find the length.
        while each * self.calls < batch_seconds / 2:
            self.calls = math.ceil(batch_seconds / each)
            each = _batch(job, self.calls)
        self.times, self.is_slow = [each], each > SLOW * batch_seconds

    def time_another(self) -> None:
        if not self.is_slow:
            self.times.append(_batch(self.job, self.calls))

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def spread(self) -> float | None:
        """The batches' range over their median."""
        return None if self.is_slow else (max(self.times) - min(self.times)) / self.seconds


def _seconds(job: Job, batch_seconds: float) -> float:
    job.wait(job.call())
    watch = Stopwatch(job, batch_seconds)
    for _ in range(BATCHES - 1):
        watch.time_another()
    return watch.seconds


@functools.cache
def _capture_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()  # type: ignore[no-untyped-call]


def _captured(job: Job, calls: int) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with job.mode(), on_stream(_capture_stream()):
        job.wait(job.call())  # libraries keep memory for each stream
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            for _ in range(calls):
                job.call()
        finally:
            graph.capture_end()
    return graph


def graph_seconds(watch: Stopwatch) -> float:
    """The device's time for a call, from a CUDA graph that holds several."""
    calls = min(watch.calls, CALLS_IN_GRAPH)
    try:
        graph = _captured(watch.job, calls)
    except Exception:
        # PyTorch's random generator is unusable after a failed capture, until one succeeds.
        with contextlib.suppress(RuntimeError):
            _captured(eager(torch.ones, 1, device="cuda"), 1)
        raise
    return _seconds(Job(graph.replay), BATCH_SECONDS["cuda"]) / calls


@functools.cache
def copy_bandwidth(device: torch.device) -> float:
    """The bytes read and written each second by PyTorch's copy."""
    source = torch.rand(COPIED_BYTES[device.type] // 4, device=device)
    return 2 * source.nbytes / _seconds(eager(source.clone().copy_, source), 0.02)
