"""A seeded sketch's entries as NumPy arrays, band by band. docs/hash.md defines them."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from samesum._libraries import Array, DType

if TYPE_CHECKING:
    from samesum._sketch import Sketch

_GOLDEN = 0x9E3779B97F4A7C15
_LOW_HALF = 2**32 - 1
_MOST_HASHES = 2**25  # held at once, unless one band has more


class Band(NamedTuple):
    """Neighbouring buckets, and the one entry that each column has among them."""

    start: int
    width: int
    buckets: Array
    """Counted from `start`."""
    weights: Array


def _starts_and_widths(sketch: "Sketch") -> Iterator[tuple[int, int]]:
    width, wider = divmod(int(sketch.out_dim), int(sketch.nnz))
    return ((k * width + min(k, wider), width + (k < wider)) for k in range(sketch.nnz))


def bands_of_range(sketch: "Sketch", offset: int, length: int, dtype: DType) -> Iterator[Band]:
    if sketch.nnz > 1 and sketch.nnz * length > _MOST_HASHES:
        yield from bands_at(sketch, np.arange(length) + int(offset), dtype)
        return
    h, s = sketch.hashes(offset=offset, length=length, dtype=dtype)
    for k, (start, width) in enumerate(_starts_and_widths(sketch)):
        yield Band(start, width, h[k] - start if start else h[k], s[k])


def _mix(z: Array) -> Array:
    z ^= z >> 30
    z *= 0xBF58476D1CE4E5B9
    z ^= z >> 27
    z *= 0x94D049BB133111EB
    z ^= z >> 31
    return z


def _multiply_high(a: Array, b: int) -> Array:
    """The upper 64 bits of each product."""
    a_high, a_low = a >> 32, a & _LOW_HALF
    b_high, b_low = b >> 32, b & _LOW_HALF
    middle = a_high * b_low + (a_low * b_low >> 32)
    if b_high == 0:
        return middle >> 32
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + (middle & _LOW_HALF)) >> 32)


def bands_at(sketch: "Sketch", columns: Array, dtype: DType) -> Iterator[Band]:
    """At any columns, where C exports a range alone."""
    stream = _mix(np.array([(int(sketch.seed) + _GOLDEN) % 2**64], np.uint64))
    streams = _mix(stream + (columns.astype(np.uint64) + 1) * _GOLDEN)
    weights = np.array([1, -1], dtype) * np.array(1 / math.sqrt(sketch.nnz), dtype)
    for k, (start, width) in enumerate(_starts_and_widths(sketch)):
        bits = _mix(streams + _GOLDEN * (k + 1) % 2**64)
        buckets = _multiply_high(bits, width).view(np.int64)
        yield Band(start, width, buckets, weights.take(bits.view(np.int64) & 1))
