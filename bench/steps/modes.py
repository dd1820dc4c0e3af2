"""The ways to run a step."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import samesum.torch
from bench.libraries import deterministic_torch
from samesum.torch import Coverage
from samesum.torch._hooks import remove_kernels

PLAIN, DETERMINISTIC, ENABLE = "plain", "deterministic", "enable"
COMPILE, COMPILE_ENABLE, COMPILE_BACKEND = "compile", "compile-enable", "compile-backend"


@contextlib.contextmanager
def _enabled() -> Iterator[Coverage]:
    coverage = samesum.torch.enable()
    try:
        yield coverage
    finally:
        samesum.torch.disable()
        remove_kernels()


@dataclass(frozen=True)
class Mode:
    switch: Callable[[], contextlib.AbstractContextManager[Coverage | None]]
    backend: str | None = None
    """Of torch.compile."""
    is_samesum: bool = False


MODES = {
    PLAIN: Mode(contextlib.nullcontext),
    DETERMINISTIC: Mode(deterministic_torch),
    ENABLE: Mode(_enabled, is_samesum=True),
    COMPILE: Mode(contextlib.nullcontext, "inductor"),
    COMPILE_ENABLE: Mode(_enabled, "inductor", is_samesum=True),
    COMPILE_BACKEND: Mode(contextlib.nullcontext, "samesum", is_samesum=True),
}
EAGER = [name for name, mode in MODES.items() if not mode.backend]
