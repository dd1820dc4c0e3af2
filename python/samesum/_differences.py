"""How two results differ, in words: arrays, row-sparse arrays, numbers and containers of them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

import samesum
from samesum._call import place_of
from samesum._compare import compare_integers
from samesum._libraries import (
    Array,
    Shape,
    all_integers,
    as_numpy,
    dtype_name,
    is_masked,
    library_of,
    was_rounded,
)

Tolerance: TypeAlias = tuple[float, float, bool] | None
"""rtol, atol and equal_nan; None asks for the same bits."""

_WIDEST = {"float": np.float64, "complex": np.complex128}


def differences(actual: Any, expected: Any, tolerance: Tolerance) -> str:
    """The reports of all the parts that differ; empty if none does."""
    ours, theirs = dict(arrays_in(actual, "")), dict(arrays_in(expected, ""))
    if ours.keys() != theirs.keys():
        return f"the structures differ: {list(ours)} against {list(theirs)}"
    found = {}
    for path in ours:
        for name, array in (("actual", ours[path]), ("expected", theirs[path])):
            if is_masked(array) or (not library_of(type(array)) and is_masked(as_numpy(array))):
                raise TypeError(f"{name}{path} has masked elements: fill them, or drop them")
        is_exact = tolerance and path.endswith((".shape", ".rows"))  # a near row is another row
        found[path] = _difference(
            ours[path], theirs[path], (0, 0, False) if is_exact else tolerance
        )
    return "\n".join(f"{path}: {text}" if path else text for path, text in found.items() if text)


def arrays_in(result: Any, path: str) -> Iterator[tuple[str, Array]]:
    """Every array within a result, with the way to it. Nested lists of numbers are one array."""
    if isinstance(result, samesum.RowSparse):
        for part in ("shape", "rows", "values"):
            yield f"{path}.{part}", getattr(result, part)
    elif isinstance(result, Mapping):
        for key, value in result.items():
            yield from arrays_in(value, f"{path}[{key!r}]")
    elif isinstance(result, tuple) or (isinstance(result, list) and not _is_numbers(result)):
        for number, value in enumerate(result):
            yield from arrays_in(value, f"{path}[{number}]")
    else:
        yield path, result


def _is_numbers(item: object) -> bool:
    if isinstance(item, list):
        return all(map(_is_numbers, item))
    return isinstance(item, int | float | complex | np.generic)


def _on_host(operand: Array) -> Array:
    array = as_numpy(operand)
    return np.array(operand, object) if was_rounded(operand, array) else np.asarray(array)


def _together(a: Array, b: Array) -> tuple[Array, Array]:
    if library_of(type(a)) and library_of(type(b)) and place_of([a]) == place_of([b]):
        return a, b
    return _on_host(a), _on_host(b)


def _comparable(array: Array) -> Array:
    """Bools and the integers that samesum does not sum compare as int64."""
    if dtype_name(array.dtype) in ("bool", "int16", "uint16", "uint32"):
        return place_of([array])[0].copy(array, "int64")
    return array


def _kind(array: Array) -> str:
    """Arrays of one kind can be close."""
    name = dtype_name(array.dtype)
    if name == "object" and all_integers(array.tolist()):
        return "int"
    return "int" if name == "bool" else re.sub(r"^[bu](?=float|int)|\d.*", "", name)


def _difference(actual: Array, expected: Array, tolerance: Tolerance) -> str:
    a, b = _together(actual, expected)
    if a.shape != b.shape:
        return f"the shapes differ: {tuple(a.shape)} against {tuple(b.shape)}"
    if tolerance and _kind(a) in _WIDEST and _is_numbers(expected) and _kind(b) != "complex":
        b = b.astype(_WIDEST[_kind(a)])
    if tolerance and _kind(b) in _WIDEST and _is_numbers(actual) and _kind(a) != "complex":
        a = a.astype(_WIDEST[_kind(b)])
    ours, theirs = dtype_name(a.dtype), dtype_name(b.dtype)
    if _kind(a) != _kind(b) or (tolerance is None and ours != theirs):
        return f"the dtypes differ: {ours} against {theirs}"
    if _kind(a) == "complex":
        a, b = ({"real": x.real, "imag": x.imag} for x in (a, b))
        return differences(a, b, tolerance)
    if _kind(a) not in ("float", "int"):
        return _first_unequal(as_numpy(a), as_numpy(b))

    if {ours, theirs} & {"uint64", "object"}:
        a, b = as_numpy(a), as_numpy(b)
        report = compare_integers(a, b, *(tolerance or (0, 0))[:2])
    else:
        report = samesum.compare(_comparable(a), _comparable(b), *tolerance or (0, 0, True))
    position = report.first_mismatch if tolerance else report.first_bit_difference
    if position is None:
        return ""
    verdict = "differ in bits"
    if tolerance:
        verdict = f"are not close (rtol={tolerance[0]:g}, atol={tolerance[1]:g})"
    return f"the arrays {verdict}\n{_first(a, b, position)}\n{report}"


def _first(a: Array, b: Array, position: Shape) -> str:
    ours, theirs = (x[(*position, ...)].item() for x in (a, b))
    return f"first at {list(position)}: {ours!r} against {theirs!r}"


def _first_unequal(a: Array, b: Array) -> str:
    """For what are not numbers, such as names and dates. NaT equals itself here."""
    unequal = np.argwhere((a != b) & ((a == a) | (b == b)))
    return f"the arrays differ\n{_first(a, b, tuple(unequal[0].tolist()))}" if len(unequal) else ""
