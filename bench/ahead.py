"""Fills the disk caches of the contenders that compile, on many cores, before anything is timed.

JAX is left to compile in its turn: it times kernels as it does so, and keeps the memory.
"""

import contextlib
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor, wait

import torch

from bench.cases import Case
from bench.runner import problems
from bench.tables import SCATTERS, USUAL

_COMPILING = ("torch.compile", "expert gather", "CuPy")


def _compile(table: str, case: Case, names: list[str], device: torch.device) -> None:
    torch.cuda.empty_cache()
    for problem in problems(table, case, device):
        for name in problem.contenders.keys() & names:
            with contextlib.suppress(Exception):  # the timed run meets it again, and reports it
                job = problem.contenders[name]()
                with job.mode():
                    job.wait(job.call())


def compile_for(
    cases: dict[str, list[Case]], only: re.Pattern[str], device: torch.device, processes: int
) -> None:
    # A whole step takes longest to compile, so each of those is a task of its own and comes first.
    tasks = [
        ("compiled_steps", case, [name])
        for case in cases.get("compiled_steps", [])
        for name in filter(only.search, ("samesum", "samesum backend", "torch.compile"))
    ]
    if names := list(filter(only.search, _COMPILING)):
        operations = [table for table in cases if table in (*USUAL, *SCATTERS)]
        tasks += [(table, case, names) for table in operations for case in cases[table]]
    if processes and len(tasks) > 1:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            wait([pool.submit(_compile, *task, device) for task in tasks])
