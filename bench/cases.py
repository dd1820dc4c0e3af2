"""The cases and their floors. Both are those of ``samesum bench``, which is asked for them."""

import functools
import json
import math
import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}


@dataclass(frozen=True)
class Case:
    """As `workload` in cli/bench/cases.h. Only the sweep sets `layout`."""

    family: str
    case: str
    group: str
    dtype: str = "f32"
    rows: int = 0
    width: int = 0
    n: int = 0
    inputs: int = 0
    stored: int = 0
    samples: int = 0
    in_dim: int = 0
    out_dim: int = 0
    zipf: float = 0
    axis: int = 0
    b: Literal["same", "one-ulp", "transposed"] = "same"
    order: Literal["drawn", "hot", "sorted", "distinct", "routed"] = "drawn"
    layout: Literal["dense", "misaligned", "sliced", "strided"] = "dense"

    @property
    def element(self) -> torch.dtype:
        return DTYPES[self.dtype]

    @property
    def shape(self) -> str:
        """The fields that are set, as they are saved beside the times."""
        names = ("n", "rows", "width", "inputs", "stored", "samples", "in_dim", "out_dim", "zipf")
        extents = [f"{name}={value}" for name in names if (value := getattr(self, name))]
        return " ".join([self.dtype, *extents]) if extents else ""

    def matches(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.case) or pattern.search(self.group))

    def floor(self, operation: str, form: str, touched: int = 0) -> int:
        """In bytes, by the formula in cli/bench/floors.c."""
        size = self.element.itemsize
        sizes = {"id": 8, "element": size, "row": self.width * size, "accumulator": max(size, 4)}
        known = vars(self) | sizes | {"touched": touched}
        return sum(
            math.prod(int(known.get(factor, factor)) for factor in product.split("*"))
            for product in _formulas()[operation, form].split(" + ")
        )


def samesum_bench(*arguments: str) -> Any:
    """The JSON that the package's C benchmark prints, which includes the cases that failed."""
    command = [sys.executable, "-m", "samesum", "bench", "--json", *arguments]
    # Some OpenCL loaders cut their list of drivers short in the process's own environment.
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    if not done.stdout:
        raise RuntimeError(done.stderr.strip() or f"samesum bench ended with {done.returncode}")
    return json.loads(done.stdout)


@functools.cache
def _formulas() -> dict[tuple[str, str], str]:
    pairs = (zip(x["forms"], x["floors"], strict=True) for x in samesum_bench("--list"))
    return {(operation, form): formula for pair in pairs for (operation, form), formula in pair}


@functools.cache
def _listed(scale: float) -> list[Case]:
    return [
        Case(**{key: value for key, value in listed.items() if key not in ("forms", "floors")})
        for listed in samesum_bench("--list", f"--scale={scale}")
    ]


def listed_cases(family: str, scale: float) -> list[Case]:
    """An expert layer sends every token to equally many experts, which one peer relies on."""
    found = [case for case in _listed(scale) if case.family == family]
    return [replace(case, order="routed") if "moe" in case.case else case for case in found]
