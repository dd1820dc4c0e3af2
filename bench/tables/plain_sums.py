"""Sums along axes, and the sum of the squares of many arrays, which is a gradient's norm."""

import torch
from torch import Tensor

import samesum
from bench import data
from bench.cases import Case
from bench.libraries import eager
from bench.runner import Problem

ALL_AXES = -1

# A name, the dtype, the rows and their width, and the axis.
_SUMS = (
    ("whole", "f32", 16384, 8192, ALL_AXES),
    ("whole-odd", "f32", 16383, 8191, ALL_AXES),
    ("whole-bf16", "bf16", 16384, 16384, ALL_AXES),
    ("whole-f64", "f64", 8192, 8192, ALL_AXES),
    ("long-rows", "f32", 16384, 8192, 1),
    ("odd-rows", "f32", 131072, 1001, 1),
    ("short-rows", "f32", 2_097_152, 64, 1),
    ("columns", "f32", 16384, 8192, 0),
    ("few-columns", "f32", 2_097_152, 64, 0),
    ("columns-bf16", "bf16", 65536, 4096, 0),
)
_ARRAYS, _ELEMENTS = 500, 225_000_000


def cases(scale: float) -> list[Case]:
    sums = [
        Case("plain_sums", name, "sum", dtype, int(rows * scale) + (scale < 1), width, axis=axis)
        for name, dtype, rows, width, axis in _SUMS
    ]
    n = int(_ELEMENTS * scale)
    return sums + [
        Case("plain_sums", f"gradients-{dtype}", "norm", dtype, n=n, inputs=_ARRAYS)
        for dtype in ("f32", "bf16")
    ]


def gradients(case: Case) -> list[Tensor]:
    """As in a network, small arrays take turns with large ones, and their scales differ."""
    small = case.n // case.inputs // 400 + 1
    large = 2 * case.n // case.inputs - small
    return [
        data.empty(case, small if i % 2 else large).normal_(std=10.0 ** -(i % 5))
        for i in range(case.inputs)
    ]


def _norm(case: Case) -> Problem:
    arrays = gradients(case)
    joined = torch.cat(arrays)
    total_norm = torch.nn.utils.get_total_norm
    ways = {
        "samesum": lambda: eager(samesum.square_sum, arrays),
        "samesum exact": lambda: eager(samesum.square_sum, arrays, exact=True),
        "torch": lambda: eager(lambda: total_norm(arrays).square()),
    }
    expected = joined.double().square().sum()
    return Problem("square_sum", ways, lambda: expected, case.element, case.n, joined.nbytes)


def problems(case: Case) -> list[Problem]:
    if case.inputs:
        return [_norm(case)]
    x = data.empty(case, case.rows, case.width).normal_(mean=1)
    axis = None if case.axis == ALL_AXES else case.axis
    ways = {
        "samesum": lambda: eager(samesum.sum, x, axis),
        "samesum exact": lambda: eager(samesum.sum, x, axis, exact=True),
        "torch": lambda: eager(x.sum, axis),
    }
    addends = x.numel() if axis is None else x.shape[axis]
    return [Problem("sum", ways, lambda: x.double().sum(axis), x.dtype, addends, x.nbytes)]
