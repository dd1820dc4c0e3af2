"""An OpenCL device beside the CUDA or CPU back end, timed by ``samesum bench``.

Python's arrays are never in an OpenCL device's memory, so its calls would time the copies. These
results are not checked here: ``samesum check`` does that.
"""

import re
from collections.abc import Iterator
from typing import Any

from bench import tables
from bench.cases import listed_cases, samesum_bench
from bench.results import OURS, Row

_FORMS = "^(planned|one-shot|row-sparse|dense|on-device)$"


def _row(contender: str, result: dict[str, Any]) -> Row:
    row = Row(operation=result["operation"], case=result["case"], group=result["form"])
    row.contender = contender
    if result["verdict"] == "timed":
        row.python_us, row.floor_us = result["seconds"] * 1e6, result["floor_seconds"] * 1e6
        row.spread = result.get("spread")
    else:
        row.verdict = "failed" if result["verdict"] == "failed" else "unsupported"
        row.note = result["reason"]
    return row


def measure(native: str, opencl: str, scale: float, cases: re.Pattern[str]) -> Iterator[list[Row]]:
    devices = f"--device={opencl}", f"--device={native}"
    selection = f"--form={_FORMS}", f"--case={cases.pattern or '.'}", f"--scale={scale}"
    for family in tables.USUAL:
        operations = f"--operation=^{family}(_backward)?$"
        if not any(case.matches(cases) for case in listed_cases(family, scale)):
            continue
        found = samesum_bench(*devices, operations, *selection)["devices"]
        for ours, theirs in zip(*(device["results"] for device in found), strict=True):
            yield [_row(OURS, ours), _row(f"back end {native}", theirs)]
