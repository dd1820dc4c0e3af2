"""An accumulator's file, as docs/accumulator.md defines it: little-endian words of 64 bits."""

import os
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from samesum import _core
from samesum._core import Dtype
from samesum._libraries import Array, Shape
from samesum._saving import whole_file

_WORD = np.dtype("<i8")
_MAGIC = b"samesumA"


class Saved(NamedTuple):
    limbs: Array
    """In NumPy."""
    shape: Shape
    dtype: Dtype


def check_version(what: object, version: int) -> None:
    if version != _core.ACCUMULATOR_VERSION:
        raise ValueError(
            f"{what} is an accumulator of version {version}, "
            f"and this samesum reads version {_core.ACCUMULATOR_VERSION}"
        )


def _header(shape: Shape, dtype: Dtype) -> bytes:
    words = [_core.ACCUMULATOR_VERSION, dtype.value, len(shape), *shape]
    return _MAGIC + np.array(words, _WORD).tobytes()


def _checksum(header: bytes, limbs: Array) -> bytes:
    return zlib.crc32(limbs, zlib.crc32(header)).to_bytes(_WORD.itemsize, "little")


def write(path: Path, saved: Saved) -> None:
    header, limbs = _header(saved.shape, saved.dtype), np.ascontiguousarray(saved.limbs, _WORD)
    with whole_file(path) as file:
        file.writelines([header, limbs.data, _checksum(header, limbs)])


def _read_words(file: BinaryIO, count: int) -> Array:
    """The count comes from the file, so it is held against the file's size before any is read."""
    left = os.fstat(file.fileno()).st_size - file.tell()
    if not 0 <= count * _WORD.itemsize <= left:
        raise ValueError("it is shorter than its header says")
    return np.fromfile(file, _WORD, count)


def _read_body(file: BinaryIO) -> Saved:
    number, rank = _read_words(file, 2).tolist()
    dtype, shape = Dtype(number), tuple(_read_words(file, rank).tolist())
    limbs = _read_words(file, _core.accumulator_words(_core.Accumulator(None, dtype, shape)))
    if _read_words(file, 1).tobytes() != _checksum(_header(shape, dtype), limbs):
        raise ValueError("its checksum is wrong")
    if file.read(1):
        raise ValueError("more follows its checksum")
    return Saved(limbs.astype(np.int64, copy=False), shape, dtype)


def read(path: Path) -> Saved:
    with path.open("rb") as file:
        magic, version = file.read(len(_MAGIC)), file.read(_WORD.itemsize)
        if magic != _MAGIC or len(version) < _WORD.itemsize:
            raise ValueError(f"{path} is not an accumulator's file")
        check_version(path, int.from_bytes(version, "little"))
        try:
            return _read_body(file)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error
