"""What a contender's name says about it. Names begin with the library's."""

from collections.abc import Callable
from typing import Any

import samesum

DETERMINISTIC = "torch deterministic"
PLAIN_SUM, FLATTENED = "samesum scatter_sum", "samesum index_add, flattened"
PRESORTED = ("cuSPARSE", "SciPy presorted")
"""Products with a CSR matrix that is made beforehand: the counterparts of a plan."""

_GPU_ONLY = ("torch.compile", DETERMINISTIC, "JAX", "CuPy", "cuSPARSE")
_CPU_ONLY = ("NumPy", "SciPy", "torch sparse add")
_SLOW = ("torch.compile", DETERMINISTIC, "JAX", "NumPy add.at", *PRESORTED)


def is_samesum(name: str) -> bool:
    return name.startswith("samesum")


def is_peer(name: str) -> bool:
    """Whether it can be the best peer."""
    return not is_samesum(name) and name not in PRESORTED


def takes_part(name: str, on_gpu: bool, quick: bool) -> bool:
    """A quick table leaves out those that compile for each shape, or are far behind."""
    return not name.startswith((_CPU_ONLY if on_gpu else _GPU_ONLY) + _SLOW * quick)


def scatter_forms(
    prepare: Callable[..., Any], index: Any, size: int
) -> dict[str, Callable[[], Any]]:
    """samesum's forms of a scatter, given `prepare(index or plan, **options)`."""
    return {
        "samesum planned": lambda: prepare(samesum.Plan(index, size)),
        "samesum one-shot": lambda: prepare(index),
        "samesum unordered skip": lambda: prepare(index, ordered=False, bounds="skip"),
        "samesum unordered error": lambda: prepare(index, ordered=False),
    }
