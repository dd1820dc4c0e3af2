"""How two results differ, in words: arrays, row-sparse arrays, numbers and containers of them."""

import copy
import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

import samesum
from samesum import _core
from samesum._arrays import Array, Shape, as_bits, as_numpy, dtype_name, library_of
from samesum._arrays.conversion import all_integers, is_masked, was_rounded
from samesum._arrays.libraries import Torch
from samesum._arrays.opencl import PyOpenCl
from samesum._core import compare, place_of

Tolerance: TypeAlias = tuple[float, float, bool, int] | None
"""rtol, atol, equal_nan and ulps; None asks for the same bits."""

Parts: TypeAlias = dict[str, Array]
"""A result's arrays, by the way to each."""

_WIDEST = {"float": np.float64, "complex": np.complex128}


def tolerance_of(
    rtol: float | None, atol: float | None, ulps: int | None, equal_nan: bool
) -> Tolerance:
    """Those that are not given are 0, and with none of them it asks for the same bits."""
    is_given = (rtol, atol, ulps) != (None, None, None)
    return (rtol or 0.0, atol or 0.0, equal_nan, ulps or 0) if is_given else None


def differences(actual: Any, expected: Any, tolerance: Tolerance) -> str:
    """The reports of all the parts that differ; empty if none does."""
    return differences_of_parts(parts_of(actual), parts_of(expected), tolerance)


def differences_of_parts(ours: Parts, theirs: Parts, tolerance: Tolerance) -> str:
    if ours.keys() != theirs.keys():
        return f"the structures differ: {list(ours)} against {list(theirs)}"
    found = {}
    for path in ours:
        for name, array in (("actual", ours[path]), ("expected", theirs[path])):
            if is_masked(array) or (not library_of(type(array)) and is_masked(as_numpy(array))):
                raise TypeError(f"{name}{path} has masked elements: fill them, or drop them")
        with _core.DefaultFloatMode():
            found[path] = _difference(ours[path], theirs[path], tolerance, is_whole=not path)
    return "\n".join(f"{path}: {text}" if path else text for path, text in found.items() if text)


def parts_of(result: Any) -> Parts:
    parts: Parts = {}
    for path, array in arrays_in(result, ""):
        parts[f"{path} (part {len(parts)})" if path in parts else path] = array  # keys print alike
    return parts


def copied(parts: Parts) -> Parts:
    """Safe from later writes to the arrays."""

    def own(x: Any) -> Any:
        if isinstance(library_of(type(x)), Torch):
            return x.detach().clone()
        if isinstance(library_of(type(x)), PyOpenCl):
            return as_numpy(x)
        is_array = library_of(type(x)) or isinstance(x, list | bytearray) or hasattr(x, "__array__")
        return copy.deepcopy(x) if is_array and getattr(x, "dtype", None) != "O" else x

    return {path: own(x) for path, x in parts.items()}


def arrays_in(result: Any, path: str) -> Iterator[tuple[str, Array]]:
    """Every array within a result, with the way to it. Nested lists of numbers are one array."""
    if isinstance(result, samesum.RowSparse):
        for part in ("shape", "rows", "values"):
            yield f"{path}.{part}", getattr(result, part)
    elif isinstance(result, Mapping | tuple) and not result:
        yield path, []
    elif isinstance(result, Mapping):
        for key, value in result.items():
            yield from arrays_in(value, f"{path}[{'key ' * isinstance(key, int)}{key!r}]")
    elif isinstance(result, tuple) or (isinstance(result, list) and not _is_numbers(result)):
        for number, value in enumerate(result):
            yield from arrays_in(value, f"{path}[{number}]")
    elif dataclasses.is_dataclass(result) and not isinstance(result, type):
        yield f"{path}.__class__", type(result).__name__
        for field in dataclasses.fields(result):
            if field.compare:
                yield from arrays_in(getattr(result, field.name), f"{path}.{field.name}")
    else:
        yield path, result


def _is_numbers(item: object) -> bool:
    if isinstance(item, list):
        return all(map(_is_numbers, item))
    return isinstance(item, int | float | complex | np.generic)


def _on_host(operand: Array) -> Array:
    array = as_numpy(operand)
    if isinstance(operand, list) and array.dtype.kind in "fc":
        exact = np.array(operand, object)
        is_lossy = any(isinstance(x, int | np.integer) and int(x) != float(x) for x in exact.flat)
        if is_lossy or was_rounded(operand, array):
            return exact
    return np.asarray(array)


def _together(a: Array, b: Array) -> tuple[Array, Array]:
    if library_of(type(a)) and library_of(type(b)) and place_of(a) == place_of(b):
        return a, b
    return _on_host(a), _on_host(b)


def _comparable(array: Array) -> Array:
    """Bools and the integers that samesum does not sum compare as int64."""
    if dtype_name(array.dtype) in ("bool", "int16", "uint16", "uint32"):
        return place_of(array)[0].copy(array, "int64")
    return array


def _kind(array: Array) -> str:
    """Arrays of one kind can be close."""
    name = dtype_name(array.dtype)
    if name == "object" and all_integers(array.tolist()):
        return "int"
    return "int" if name == "bool" else re.sub(r"^[bu](?=float|int)|\d.*", "", name)


def _difference(actual: Array, expected: Array, tolerance: Tolerance, is_whole: bool) -> str:
    if isinstance(actual, str | bytes) and isinstance(expected, str | bytes):
        return "" if actual == expected else f"{actual!r} against {expected!r}"
    a, b = _together(actual, expected)
    if a.shape != b.shape:
        return f"the shapes differ: {tuple(a.shape)} against {tuple(b.shape)}"
    if tolerance and _kind(a) in _WIDEST and _is_numbers(expected) and _kind(b) != "complex":
        b = b.astype(_WIDEST[_kind(a)])
    if tolerance and _kind(b) in _WIDEST and _is_numbers(actual) and _kind(a) != "complex":
        a = a.astype(_WIDEST[_kind(b)])
    ours, theirs = dtype_name(a.dtype), dtype_name(b.dtype)
    fields = [getattr(x.dtype, "names", None) for x in (a, b)]
    if fields[0] != fields[1]:
        return f"the dtypes differ: {a.dtype} against {b.dtype}"
    if fields[0]:
        a, b = ({name: x[name] for name in fields[0]} for x in (a, b))
        return differences(a, b, tolerance)
    if _kind(a) != _kind(b) or (tolerance is None and ours != theirs):
        return f"the dtypes differ: {ours} against {theirs}"
    if _kind(a) == "complex":
        a, b = (as_numpy(x) if isinstance(place_of(x)[0], PyOpenCl) else x for x in (a, b))
        a, b = ({"real": x.real, "imag": x.imag} for x in (a, b))
        return differences(a, b, tolerance)
    # What NumPy could only wrap, such as None, is compared with == below.
    if _kind(a) == "object" and (a.ndim or a[()] is not actual or b[()] is not expected):
        a, b = (tuple(x.flat) if x.ndim else x[()] for x in (a, b))
        return differences(a, b, tolerance)
    if _kind(a) not in ("float", "int"):
        return _first_unequal(as_numpy(a), as_numpy(b))

    if tolerance and _kind(a) == "int":  # a near id or position is another one
        compare(0, 0, *tolerance)  # refuses a bad tolerance
        is_amount = is_whole and "bool" not in (ours, theirs)
        tolerance = (0, tolerance[1] if is_amount else 0, False, 0)
    if {ours, theirs} & {"uint64", "object"}:
        return _first_far_integers(as_numpy(a), as_numpy(b), tolerance[1] if tolerance else 0)
    is_float8 = not tolerance and ours.startswith("float8")
    report = compare(
        *map(as_bits if is_float8 else _comparable, (a, b)), *tolerance or (0, 0, True)
    )
    position = report.first_mismatch if tolerance else report.first_bit_difference
    if position is None:
        return ""
    verdict = "differ in bits"
    if tolerance:
        ulps = f", ulps={tolerance[3]}" if tolerance[3] else ""
        verdict = f"are not close (rtol={tolerance[0]:g}, atol={tolerance[1]:g}{ulps})"
    elif is_float8:  # the report's distances would be those of the bytes
        verdict += f" in {report.bit_differences:,} of {report.elements:,}"
        return f"the arrays {verdict}\n{_first(a, b, position)}"
    return f"the arrays {verdict}\n{_first(a, b, position)}\n{report}"


def _first(a: Array, b: Array, position: Shape) -> str:
    ours, theirs = (_element(x[(*position, ...)]) for x in (a, b))
    return f"first at {list(position)}: {ours} against {theirs}"


def _element(x: Array) -> str:
    """NaNs all print alike, so one comes with its bits."""
    value = (x if hasattr(x, "item") else as_numpy(x)).item()
    if not isinstance(value, float) or value == value or x.dtype.itemsize > 8:
        return repr(value)
    return f"nan (0x{as_numpy(as_bits(x)).view(f'u{x.dtype.itemsize}').item():x})"


def _first_far_integers(a: Array, b: Array, atol: float) -> str:
    """In Python's integers, for those that int64 may not hold."""
    unequal = np.asarray(a != b)
    gaps = abs(a[unequal].astype(object) - b[unequal].astype(object))
    if not len(far := np.argwhere(unequal)[gaps > atol]):
        return ""
    first = _first(a, b, tuple(far[0].tolist()))
    return f"the arrays differ in {len(far):,} of {a.size:,}, by up to {gaps.max():,}\n{first}"


def _first_unequal(a: Array, b: Array) -> str:
    """For what are not numbers, such as names and dates. NaT equals itself here."""
    is_same = (a == b) | (np.isnat(a) & np.isnat(b) if a.dtype.kind in "mM" else False)
    unequal = np.argwhere(np.logical_not(is_same))
    return f"the arrays differ\n{_first(a, b, tuple(unequal[0].tolist()))}" if len(unequal) else ""
