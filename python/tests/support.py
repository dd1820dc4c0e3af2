"""What the tests share. None of it uses samesum."""

import functools
import os
import subprocess
import sys
import textwrap

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

bfloat16 = ml_dtypes.bfloat16
FLOATS = [np.float16, bfloat16, np.float32, np.float64]
DTYPES = [*FLOATS, np.int8, np.uint8, np.int32, np.int64]

generators = st.integers(0, 2**32).map(np.random.default_rng)


def whole(rng, shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return np.asarray(rng.integers(0 if dtype == np.uint8 else -3, 4, shape)).astype(dtype)


def noise(rng, shape, dtype=np.float32):
    """Numbers of many sizes, whose sums depend on the order."""
    return np.asarray(rng.normal(size=shape) * 4.0 ** rng.integers(-3, 4, shape)).astype(dtype)


def pairwise(addends):
    """The sum rule, along the first axis."""
    if len(addends) == 1:
        return addends[0]
    half = 1 << (len(addends) - 1).bit_length() - 1
    return pairwise(addends[:half]) + pairwise(addends[half:])


def rule_index_add(a, index, values):
    wide = np.float64 if a.dtype == np.float64 else np.float32
    out = a.copy()
    for row in set(index):
        out[row] = a[row].astype(wide) + pairwise(values[index == row].astype(wide))
    return out


def to_numpy(array):
    module = type(array).__module__
    if module.startswith("torch"):
        name = str(array.dtype).removeprefix("torch.")
        known = array.cpu().double() if name == "bfloat16" else array
        return known.numpy(force=True).astype(name)
    return array.get() if module.startswith(("cupy", "pyopencl")) else np.asarray(array)


def same(actual, expected):
    """Equal in shape, dtype and bits."""
    actual, expected = to_numpy(actual), to_numpy(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected)  # for its message
        raise AssertionError("the values are equal, but not their bits")


def equal(actual, expected):
    """Equal in shape and value."""
    actual, expected = (to_numpy(x).astype(np.float64) for x in (actual, expected))
    np.testing.assert_array_equal(actual, expected, strict=True)


def python(*arguments):
    """Runs a new interpreter. OpenCL's loader may have cut C's copy of OCL_ICD_FILENAMES short."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ, capture_output=True, text=True, timeout=240)


def output_of(code):
    done = python("-c", textwrap.dedent(code))
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def _torch(device):
    def put(array):
        import torch

        if array.dtype == bfloat16:
            return torch.tensor(array.view(np.int16), device=device).view(torch.bfloat16)
        return torch.tensor(array, device=device)

    return put


def _jax(backend):
    def put(array):
        import jax

        return jax.device_put(array, jax.devices(backend)[0])

    return put


def _cupy(array):
    import cupy

    return cupy.asarray(array)


@functools.cache
def opencl_queue():
    """On a GPU, if there is one."""
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return cl.CommandQueue(
        cl.Context([min(devices, key=lambda x: not x.type & cl.device_type.GPU)])
    )


def _pyopencl(array):
    import pyopencl.array

    return pyopencl.array.to_device(opencl_queue(), np.array(array, order="C"))


LIBRARIES = {
    "numpy-cpu": np.array,
    "torch-cpu": _torch("cpu"),
    "jax-cpu": _jax("cpu"),
    "torch-cuda:0": _torch("cuda:0"),
    "cupy-cuda:0": _cupy,
    "jax-cuda:0": _jax("cuda"),
    "pyopencl-opencl:0": _pyopencl,
}
