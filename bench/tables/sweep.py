"""Cases beyond the list, to find cliffs. Each changes one thing of an ordinary case."""

from collections.abc import Iterator
from typing import Any

from bench import tables
from bench.cases import Case
from bench.runner import Problem

ELEMENTS = 2**26
ADDENDS_A_ROW = 8
WIDTHS = (1, 2, 3, 4, 7, 8, 16, 17, 32, 33, 64, 100, 127, 128, 255, 1000, 1024, 4095, 8191, 8192)
FEW_WIDTHS = (1, 3, 17, 64, 1000, 8192)
SIZES = (0.1, 1, 10)
THRESHOLDS = (2**11, 2**15, 2**17, 2**18, 2**19, 2**20, 3 * 2**20, 7 * 2**19, 2**22)
"""Of entries, beyond which a sum is launched or grouped in another way."""


def _lines(elements: float, width: int) -> int:
    return max(int(elements) // width, ADDENDS_A_ROW)


def _scatter(elements: float, group: str, label: str, width: int, **changes: Any) -> Case:
    n = _lines(elements, max(width, 4))  # a narrow row costs what its index does
    extents: dict[str, Any] = {"n": n, "width": width, "rows": n // ADDENDS_A_ROW}
    if changes.get("order") == "distinct":
        extents["rows"] = n
    return Case("index_add", f"{label} {width}", group, **extents | changes)


def _scatters(elements: float) -> Iterator[Case]:
    for width in WIDTHS:
        yield _scatter(elements, "widths", "width", width)
    for order in ("hot", "sorted", "distinct"):
        for width in (1, 64, 4096):
            yield _scatter(elements, "indices", f"{order}, width", width, order=order)
    for width in (4, 64, 4096):
        yield _scatter(elements, "last axis", "last axis, rows", width, axis=1)
    for layout in ("misaligned", "sliced", "strided"):
        for dtype in ("f16", "f32"):
            label = f"{layout} {dtype}, width"
            yield _scatter(elements, "layouts", label, 128, layout=layout, dtype=dtype)
    for dtype in ("f16", "bf16", "f64"):
        for width in (1, 3, 64, 1024):
            yield _scatter(elements, "dtypes", f"{dtype}, width", width, dtype=dtype)
    for width in (1, 64):
        for size in SIZES:
            yield _scatter(elements * size, f"sizes at width {width}", f"{size}x, width", width)


def _lengths(elements: float) -> Iterator[Case]:
    for width in (1, 16, 128):
        for edge in (x for x in THRESHOLDS if x * width <= 2 * elements):
            for n in (edge - edge // 32, edge + edge // 32):
                extents: dict[str, Any] = {"n": n, "width": width, "rows": n // ADDENDS_A_ROW}
                yield Case("index_add", f"{n:,} entries, width {width}", "lengths", **extents)


def _merges(elements: float) -> Iterator[Case]:
    for inputs, width in [*((4, width) for width in FEW_WIDTHS), (2, 64), (256, 64)]:
        stored = _lines(elements / inputs, max(width, 16))
        extents: dict[str, Any] = {"inputs": inputs, "stored": stored, "width": width}
        name = f"{inputs} inputs, width {width}"
        yield Case("add_n", name, "shapes", rows=stored * inputs, **extents)


def _reductions(elements: float) -> Iterator[Case]:
    for axis in (0, 1):
        for width in FEW_WIDTHS:
            name, stored = f"axis {axis}, width {width}", _lines(elements, width)
            yield Case("square_sum", name, "widths", stored=stored, width=width, axis=axis)
    for layout in ("misaligned", "sliced", "strided"):
        name, rows = f"{layout}, width 128", _lines(elements, 128)
        yield Case("square_sum", name, "layouts", stored=rows, width=128, axis=1, layout=layout)
        yield Case("allclose", name, "layouts", rows=rows, width=128, layout=layout)
    for width in (3, 1000):
        name, rows = f"transposed, width {width}", _lines(elements, width)
        yield Case("allclose", name, "layouts", rows=rows, width=width, b="transposed")


def _sketches(elements: float) -> Iterator[Case]:
    for in_dim, out_dim in ((33, 8), (1000, 4000), (16384, 64), (262144, 131072)):
        extents: dict[str, Any] = {"in_dim": in_dim, "out_dim": out_dim}
        name, samples = f"{in_dim} to {out_dim}", _lines(elements, max(in_dim, out_dim))
        yield Case("count_sketch", name, "shapes", samples=samples, **extents)


def cases(scale: float) -> list[Case]:
    families = (_scatters, _lengths, _merges, _reductions, _sketches)
    return [case for family in families for case in family(ELEMENTS * scale)]


def problems(case: Case) -> list[Problem]:
    return tables.load(case.family).problems(case)
