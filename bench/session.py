"""Runs tables on one device, and saves each after every case."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import torch

import samesum
from bench import ahead, from_c, run, timing
from bench.cases import Case, listed_cases
from bench.markdown import time_or_verdict
from bench.problems import along_axis
from bench.results import Contest, Table
from bench.sweep import sweep_cases

_LIBRARIES = ("samesum", "torch", "numpy", "scipy", "jax", "cupy")


def _cases(name: str, request: Namespace) -> list[Case]:
    if name == "sweep":
        cases = sweep_cases(request.scale)
    elif name == "along_axis":
        cases = along_axis.cases(request.scale)
    elif name == "scatter":
        listed = listed_cases(request.scale)
        cases = [replace(case, family=name) for case in listed if case.family == "index_add"]
    else:
        cases = [case for case in listed_cases(request.scale) if case.family == name]
    return [x for x in cases if request.case.search(x.case) or request.case.search(x.group)]


def _contests(name: str, request: Namespace, settings: run.Settings) -> Iterator[Contest]:
    if name == "opencl":
        pattern = request.case.pattern
        yield from from_c.beside_opencl(request.device, request.opencl, request.scale, pattern)
        return
    for case in _cases(name, request):
        for contest in run.contests(case, settings):
            is_tiny = (name, case.case) == ("index_add", "tiny")
            if is_tiny and settings.device.type == "cuda" and settings.admits("samesum from C"):
                contest.entries["samesum from C"] = from_c.tiny_index_add(request.device)
            yield contest


def _hardware(name: str, request: Namespace) -> str:
    devices = (request.device, request.opencl) if name == "opencl" else (request.device,)
    return " and ".join(samesum.Device(device).description for device in devices)


def run_tables(names: list[str], request: Namespace) -> Iterator[Table]:
    # JAX would otherwise take most of the GPU's memory as it starts.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # torch.compile must choose among its kernels on a quiet GPU, not while compiling ahead.
    os.environ.setdefault("TORCHINDUCTOR_AUTOTUNE_LOCAL_CACHE", "0")
    torch.sparse.check_sparse_tensor_invariants.disable()  # type: ignore[no-untyped-call]
    timing.clock = time.thread_time if request.cpu_time else time.perf_counter
    device, start = torch.device(request.device), time.perf_counter()
    on_gpu = device.type == "cuda"
    if on_gpu:
        torch.cuda.set_device(device)
    bandwidth = timing.copy_bandwidth(device)
    settings = run.Settings(device, bandwidth, only=request.only)
    listed = [case for name in names if name != "sweep" for case in _cases(name, request)]
    ahead.compile_for(listed, settings, request.jobs)
    for name in names:
        hardware = _hardware(name, request)
        table = Table(name, request.command, on_gpu, hardware, {}, request.scale, bandwidth)
        for contest in _contests(name, request, replace(settings, quick=name == "sweep")):
            table.contests.append(contest)
            table.versions = {x: sys.modules[x].__version__ for x in _LIBRARIES if x in sys.modules}
            table.save(request.output)
            times = ", ".join(f"{who} {time_or_verdict(x)}" for who, x in contest.entries.items())
            elapsed = time.perf_counter() - start
            print(f"[{elapsed:3.0f} s] {contest.operation}, {contest.case}: {times}", flush=True)
        yield table
