"""Arrays in NumPy's files: dense in .npy, and row-sparse in .npz as rows, values and shape."""

import hashlib
import zipfile
from pathlib import Path

import numpy as np

from samesum import RowSparse
from samesum._arrays import Array
from samesum._arrays.libraries import NUMPY
from samesum._core import WholeFile
from samesum.testing._differences import arrays_in

_SPARSE_PARTS = ("rows", "values", "shape")


def _with_bfloat16(array: Array) -> Array:
    """NumPy saves bfloat16 as two opaque bytes."""
    return array.view(NUMPY.dtype("bfloat16")) if array.dtype == np.dtype("V2") else array


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as file:
        if not member.filename.endswith(".npy"):
            return np.frombuffer(file.read(), np.uint8)
        array = np.lib.format.read_array(file)
        if file.read(1):
            raise ValueError(f"more follows the array in {member.filename}")
    return _with_bfloat16(array)


def _read(path: str) -> Array | dict[str, Array]:
    found = np.load(path, mmap_mode="r")
    if isinstance(found, np.memmap):
        if found.offset + found.nbytes < Path(path).stat().st_size:
            raise ValueError("more follows its first array")
        return _with_bfloat16(found)
    with found:
        members = found.zip.infolist()
        arrays = {m.filename.removesuffix(".npy"): _read_member(found.zip, m) for m in members}
    if len(arrays) < len(members):
        raise ValueError("two of its arrays have one name")
    return arrays


def _read_whole(path: str) -> Array | dict[str, Array]:
    try:
        return _read(path)
    except (FileNotFoundError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each of the formats and compressions has its own
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise ValueError(f"{path} is not a whole .npy or .npz file of numbers: {cause}") from error


def _row_sparse(path: str, arrays: dict[str, Array]) -> RowSparse:
    if not set(_SPARSE_PARTS) <= set(arrays):
        raise ValueError(f"{path} holds {list(arrays)}, not rows, values and shape")
    return RowSparse(*(arrays[part] for part in _SPARSE_PARTS))


def load(path: str) -> Array | RowSparse:
    """An operand. Other arrays that are kept beside a row-sparse one are no part of it."""
    found = _read_whole(path)
    return _row_sparse(path, found) if isinstance(found, dict) else found


def load_pair(*paths: str) -> list[object]:
    """All that two files hold, to be compared: two .npz files key by key."""
    found = [_read_whole(path) for path in paths]
    return found if all(isinstance(each, dict) for each in found) else list(map(load, paths))


def save(path: Path, result: Array | RowSparse | tuple[Array, Array]) -> None:
    suffix = ".npz" if isinstance(result, RowSparse | tuple) else ".npy"
    if path.suffix != suffix:
        raise ValueError(f"this result is saved as {suffix}, not as {path}")
    with WholeFile(path) as file:
        if isinstance(result, RowSparse):
            np.savez(file, **{part: getattr(result, part) for part in _SPARSE_PARTS})
        elif isinstance(result, tuple):
            np.savez(file, result=result[0], position=result[1])
        else:
            np.save(file, result)


def digest(result: Array | RowSparse) -> str:
    """SHA-256 over each array's dtype, shape and little-endian bytes in row-major order."""
    sha = hashlib.sha256()
    for _, part in arrays_in(result, ""):
        array = np.asarray(part)
        sha.update(f"{array.dtype.name} {list(array.shape)}\n".encode())
        reals = array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array
        bits = reals.view(f"u{reals.itemsize}")
        sha.update(np.ascontiguousarray(bits, f"<u{reals.itemsize}").data)
    return sha.hexdigest()
