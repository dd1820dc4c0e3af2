"""What the binding does with an operand that is not an ordinary array where the call's are."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from samesum import _core
from samesum._arrays import HOST, Array, DType, Library, Shape, as_numpy, dtype_name, library_of
from samesum._arrays.libraries import NUMPY

Place: TypeAlias = tuple[Library, int]

DATA, INDEX, OUT, COMPARED, HELD = range(5)
"""An operand's roles, as the binding numbers them. The last is for one that is only kept."""

_CONTAINERS = (list, tuple, deque, np.ndarray)
_LITERALS = (list, tuple, range, int, float, complex, np.generic)
_OTHER_INTEGERS = frozenset({"int8", "int16", "uint8", "uint16", "uint32", "uint64"})
_PYTHONS_DTYPES = ("bool", "int64", "float64", "complex128")


def convert(
    name: str,
    operand: Any,
    role: int,
    place: Place,
    dtype: DType | None = None,
    beside: Sequence[Any] | None = None,
) -> Array:
    """The operand as an array at that place. `name` begins each message.

    A list or a scalar takes `dtype` if it can. For a call's first data, `beside` has the operands
    that may decide in its place, and one of NumPy's scalars keeps its own.
    """
    if is_masked(operand):
        raise TypeError(f"{name} has masked elements: fill them, or drop them")
    if is_literal(operand):
        if role == OUT:
            raise TypeError(f"{name} is a {type(operand).__name__}, not an array")
        if isinstance(operand, range):
            _check_entries(name, (len(operand),))
        with _core.DefaultFloatMode():
            operand = _from_literal(name, operand, role, place, dtype, beside)
    elif not library_of(type(operand)):
        array, kind = as_numpy(operand), type(operand).__name__
        # Two conversions that are alive at once lie in one place only if neither is a copy.
        if role == OUT and array.size and as_numpy(operand).ctypes.data != array.ctypes.data:
            raise TypeError(f"{name} is a {kind} that NumPy can only copy, not write")
        return convert(name, array, role, place)

    library = library_of(type(operand)) or NUMPY
    if not library.has_memory(operand):
        remedy = "pass the plain tensor that holds its data, such as a DTensor's to_local()"
        raise TypeError(f"{name} is not dense, or has no memory: {remedy}")
    ordinal = library.ordinal(operand)
    if ordinal != place[1] or (ordinal != HOST and library is not place[0]):
        own, others = library.describe(ordinal), place[0].describe(place[1])
        raise ValueError(f"{name} is {own}, the others {others}")
    if role not in (COMPARED, HELD) and library.needs_gradient(operand):
        raise TypeError(f"{name} requires grad or has a tangent: use samesum.torch, or detach it")
    is_widened = role == INDEX and dtype_name(operand.dtype) in _OTHER_INTEGERS
    return _as_int64(name, operand, library, ordinal) if is_widened else operand


def _check_entries(name: str, shape: Shape) -> None:
    """C refuses them too, but only once the conversions have their memory."""
    if (entries := math.prod(shape)) >= 2**31:
        raise ValueError(f"{name} has {entries} entries, over 2^31-1")


def _as_int64(name: str, index: Array, library: Library, ordinal: int) -> Array:
    """What is broadcast stays so."""
    strides = index.stride() if hasattr(index, "stride") else getattr(index, "strides", ())
    own = index[(*(slice(None if stride else 1) for stride in strides), ...)]
    has_coordinates = index.ndim == 2 and len(index) <= _core.MAX_RANK
    _check_entries(name, own.shape[has_coordinates:])
    if not hasattr(library.module, "where"):  # pyopencl, which has few functions of its own
        if dtype_name(index.dtype) != "uint64":
            return library.copy(index, "int64")
        return library.from_host(_as_int64(name, as_numpy(index), NUMPY, HOST), "int64", ordinal)
    wide = library.copy(own, "int64")
    with library.on(ordinal):
        if dtype_name(index.dtype) == "uint64":  # 2**64 - 1 must not wrap as -1 would
            wide = library.module.where(wide < 0, 2**63 - 1, wide)
        return library.module.broadcast_to(wide, index.shape)


def _dtype_beside(own: str, dtype: DType | None, beside: Sequence[Any]) -> str | None:
    """For a call's first data, which is a literal that NumPy would give the dtype `own`."""
    names = [] if dtype is None else [dtype_name(dtype)]
    names += [dtype_of(x) for x in beside if not is_literal(x)]
    literals = {x.dtype.kind for x in map(np.asarray, filter(is_literal, beside)) if x.size}
    wanted = names[0] if names else "float64" if "f" in literals else ""
    if "c" in literals:
        return _complex_for(wanted)
    is_taken = wanted in _core.DTYPES and (own in _PYTHONS_DTYPES or "complex" in wanted)
    return wanted if is_taken else None


def _complex_for(dtype: str) -> str:
    return "complex64" if dtype in ("float32", "complex64") else "complex128"


def _from_literal(
    name: str, literal: Any, role: int, place: Place, dtype: DType, beside: Sequence[Any] | None
) -> Array:
    array = np.asarray(literal)
    own, kind = array.dtype.name, array.dtype.kind
    if beside and role == COMPARED:  # as in NumPy, a number takes floats' dtype, and a list float64
        if not all_integers(beside[0]) and "float" in (theirs := dtype_of(beside[0])):
            dtype = theirs if type(literal) in (int, float) else "float64"
    elif beside is not None:
        dtype = _dtype_beside(own, dtype, beside)
    wanted, may_round = dtype or own, dtype and "int" not in dtype
    if (kind not in "biufc" and own != "bfloat16") or (
        not may_round and was_rounded(literal, array)
    ):
        raise TypeError(f"{name} does not hold numbers of up to 64 bits")
    if kind == "c":
        wanted = _complex_for(wanted)
    elif "int" in wanted and kind not in "iu" and array.size:
        wanted = own  # 1.5 never becomes an integer
    elif "int" in wanted and np.any(array.astype(wanted) != array):
        raise ValueError(f"{name} holds a number that does not fit {wanted}")
    return place[0].from_host(array, wanted, place[1])


def dtype_of(operand: Any) -> str:
    """Of an array of any kind, or of what NumPy would make of it."""
    is_known = library_of(type(operand)) or hasattr(operand, "padded") or hasattr(operand, "tocoo")
    return dtype_name((operand if is_known else as_numpy(operand)).dtype)


def is_literal(operand: object) -> bool:
    """Whether it is a list or a scalar, whose dtype and device follow the other operands'."""
    return isinstance(operand, _LITERALS)


def is_masked(operand: object) -> bool:
    """Whether it is or lists a masked array with anything masked, which conversion would unmask."""
    if isinstance(operand, list | tuple | deque):
        may_hide = any(issubclass(kind, _CONTAINERS) for kind in set(map(type, operand)))
        return may_hide and any(map(is_masked, operand))
    is_subclass = isinstance(operand, np.ndarray) and type(operand) is not np.ndarray
    return is_subclass and bool(np.ma.is_masked(operand))


def all_integers(item: object) -> bool:
    if isinstance(item, list | tuple):
        return all(map(all_integers, item))
    return isinstance(item, int | np.integer)


def was_rounded(operand: object, array: Array) -> bool:
    """NumPy makes floats of a list of integers that fit neither int64 nor uint64."""
    return array.dtype.kind == "f" and array.size > 0 and all_integers(operand)
