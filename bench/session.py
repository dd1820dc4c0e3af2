"""Runs tables, and saves each after every case."""

import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

import samesum
from bench import ahead, runner, tables
from bench.cases import Case
from bench.results import OURS, Results, Row, Run
from bench.tables import opencl

CPU_SCALE = 0.05
_LIBRARIES = ("samesum", "torch", "numpy", "scipy", "jax", "cupy", "torch_geometric")
_ENVIRONMENT = {
    # JAX would otherwise take most of the GPU's memory as it starts.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # torch.compile must choose among its kernels on a quiet GPU, not while compiling ahead.
    "TORCHINDUCTOR_AUTOTUNE_LOCAL_CACHE": "0",
    # Its own pool of compilers would start up while other contenders are timed.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


def _device(table: str, request: Namespace) -> str:
    return "cpu" if table in tables.ON_THE_CPU else str(request.device)


def _scale(table: str, request: Namespace) -> float:
    is_reduced = request.device == "cpu" and table not in tables.NEVER_REDUCED
    return float(request.scale or (CPU_SCALE if is_reduced else 1))


def _cases(table: str, request: Namespace) -> list[Case]:
    listed = tables.load(table).cases(_scale(table, request))
    return [case for case in listed if case.matches(request.case)]


def _hardware(device: str) -> str:
    description = samesum.Device(device).description
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return description.replace("host processor", models[0]) if models else description


def _run(table: str, request: Namespace) -> Run:
    device = _device(table, request)
    devices = [request.opencl, device] if table == "opencl" else [device]
    return Run(
        "cpu" if device == "cpu" else "gpu",
        table,
        " beside ".join(map(_hardware, devices)),
        ", ".join(f"{x} {sys.modules[x].__version__}" for x in _LIBRARIES if x in sys.modules),
        f"{_scale(table, request):g}",
        request.command,
    )


def _measure_case(table: str, case: Case, request: Namespace) -> Iterator[list[Row]]:
    device = torch.device(_device(table, request))
    blank = Row(operation=table, case=case.case, group=case.group, shape=case.shape)
    try:
        problems = runner.problems(table, case, device)
    except (MemoryError, RuntimeError) as error:
        yield [replace(blank, contender=OURS, verdict="failed", note=runner.describe(error))]
        return
    for problem in problems:
        names = filter(request.only.search, problem.contenders)
        rows = [replace(blank, operation=problem.operation, contender=name) for name in names]
        runner.measure(problem, rows, device)
        yield rows


def _measure(table: str, request: Namespace) -> Iterator[list[Row]]:
    if table == "opencl":
        scale = _scale(table, request)
        yield from opencl.measure(request.device, request.opencl, scale, request.case)
        return
    for case in _cases(table, request):
        yield from _measure_case(table, case, request)


def _progress(rows: list[Row]) -> str:
    times = (f"{x.contender} {f'{x.python_us:.1f}' if x.python_us else x.verdict}" for x in rows)
    return f"{rows[0].operation}, {rows[0].case}: {', '.join(times)}"


def run_tables(request: Namespace, results: Results) -> list[Row]:
    """Returns the rows that it has added to the results."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    start, measured = time.perf_counter(), []
    if request.device != "cpu":
        on_gpu = [x for x in request.tables if x not in (*tables.ON_THE_CPU, "opencl")]
        cases = {table: _cases(table, request) for table in on_gpu}
        ahead.compile_for(cases, request.only, torch.device(request.device), request.jobs)
    for table in request.tables:
        rows: list[Row] = []
        for contest in filter(None, _measure(table, request)):
            run = _run(table, request)
            rows += [replace(row, device=run.device, table=table) for row in contest]
            results.save(run, rows)
            print(f"[{time.perf_counter() - start:3.0f} s] {_progress(contest)}", flush=True)
        measured += rows
    return measured
