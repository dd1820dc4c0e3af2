"""Fills the disk caches of the peers that compile, on many cores, before anything is timed.

JAX is left to compile in its turn: it times kernels as it does so, and keeps the memory.
"""

import contextlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, wait

import torch

from bench import run
from bench.cases import Case

COMPILING = ("torch.compile", "CuPy")


def _compile(case: Case, names: list[str], device: torch.device) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    torch.cuda.set_device(device)
    for problem in run.problems(case, device):
        for name in problem.contenders.keys() & names:
            with contextlib.suppress(Exception):  # the timed run meets it again, and reports it
                run.prepared(problem, name, device).call()


def compile_for(cases: list[Case], settings: run.Settings, processes: int) -> None:
    names = list(filter(settings.admits, COMPILING))
    if not names or not processes or len(cases) < 2:
        return
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        wait([pool.submit(_compile, case, names, settings.device) for case in cases])
