"""Arithmetic outside the C library that the caller's rounding and flushing must not change."""

import contextlib
import ctypes
from collections.abc import Iterator

from samesum import _core

_C = ctypes.PyDLL(_core.__file__)  # which links the C library that has <fenv.h>
_FE_DFL_ENV = ctypes.c_void_p(-1)
_Environment = ctypes.c_uint64 * 16  # larger than any fenv_t


@contextlib.contextmanager
def default_float_mode() -> Iterator[None]:
    """This thread rounds to nearest and keeps subnormals. PyTorch's pool keeps its own modes."""
    callers = _Environment()
    _C.fegetenv(callers)
    try:
        _C.fesetenv(_FE_DFL_ENV)
        yield
    finally:
        _C.fesetenv(callers)
