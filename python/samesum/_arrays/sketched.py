"""What only the sketches take: counts, which become floats, and SciPy's sparse matrices."""

from typing import Any

from samesum import _core
from samesum._arrays import Array, DType, as_numpy, dtype_name, library_of
from samesum._arrays.conversion import dtype_of, is_literal, is_masked

_COUNTS = ("bool", "int", "uint")
_WIDE_FLOATS = ("float32", "float64", "complex64", "complex128")


def _floats_for(x: Array, dtype: DType | None, out: Array | None, s: Array | None) -> str | None:
    """What integers or bools become: `dtype`, or that of `out` or `s`, or else float64."""
    if not dtype_of(x).startswith(_COUNTS) or is_masked(x):  # a mask is refused later
        return None
    names = [] if dtype is None else [dtype_name(dtype)]
    names += [dtype_of(each) for each in (out, s) if each is not None]
    if (names and is_literal(x)) or (s is not None and "float" not in dtype_of(s)):
        return None  # a list takes their dtype, as any does, and integer signs keep integers
    return names[0] if names and names[0] in _WIDE_FLOATS else "float64"


def _converted(values: Array, floats: str | None) -> Array:
    if floats is None:
        return values
    array = values if library_of(type(values)) else as_numpy(values)
    with _core.DefaultFloatMode():
        return _core.place_of(array)[0].copy(array, floats)


def _matrix(x: Any, floats: str | None) -> Any:
    """SciPy is never imported here. Duplicates are added in the matrix's own dtype."""
    x = x if x.format in ("csr", "csc") else x.tocoo()
    if floats:
        x = x.copy()
        getattr(x, "check_format", int)()
        x.sum_duplicates()
        x.data = _converted(x.data, floats)
    return x


def sketchable(x: Any, dtype: DType | None, out: Array | None, s: Array | None) -> Any:
    """`x` as the binding takes it."""
    floats = _floats_for(x, dtype, out, s)
    if hasattr(x, "tocoo"):
        return _matrix(x, floats)
    if floats and hasattr(x, "padded"):
        return x._with(padded=x.padded._replace(values=_converted(x.padded.values, floats)))
    return _converted(x, floats)
