"""The floating-point modes that a caller may have set."""

import contextlib
import ctypes
import platform

import torch

MODES = ("flushing", "upward")
_FE_UPWARD = {"x86_64": 0x800, "aarch64": 0x400000}


@contextlib.contextmanager
def float_mode(mode):
    """One of MODES, or None. The block must leave it as it was."""
    c, rounding = ctypes.CDLL("libm.so.6"), _FE_UPWARD[platform.machine()] * (mode == "upward")
    tiny = 5e-324
    torch.set_flush_denormal(mode == "flushing")
    c.fesetround(rounding)
    try:
        yield
        assert (c.fegetround(), tiny + tiny == 0) == (rounding, mode == "flushing")
    finally:
        c.fesetround(0)
        torch.set_flush_denormal(False)
