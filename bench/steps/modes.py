"""The ways to run a step."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
import torch.utils.deterministic

import samesum.torch
from samesum.torch import Coverage

PLAIN, DETERMINISTIC, ENABLE, REPRODUCIBLE = "plain", "deterministic", "enable", "reproducible"
COMPILE, COMPILE_ENABLE, COMPILE_BACKEND = "compile", "compile-enable", "compile-backend"


@contextlib.contextmanager
def _deterministic() -> Iterator[None]:
    """At its fastest, which is without filling new memory."""
    settings = torch.utils.deterministic
    fills = settings.fill_uninitialized_memory  # type: ignore[attr-defined]
    settings.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
        settings.fill_uninitialized_memory = fills  # type: ignore[attr-defined]


@contextlib.contextmanager
def _enabled() -> Iterator[Coverage]:
    coverage = samesum.torch.enable(strict=True)
    try:
        yield coverage
    finally:
        samesum.torch.disable()


@dataclass(frozen=True)
class Mode:
    switch: Callable[[], contextlib.AbstractContextManager[Coverage | None]]
    backend: str | None = None
    """Of torch.compile."""
    is_samesum: bool = False


MODES = {
    PLAIN: Mode(contextlib.nullcontext),
    DETERMINISTIC: Mode(_deterministic),
    ENABLE: Mode(_enabled, is_samesum=True),
    REPRODUCIBLE: Mode(samesum.torch.reproducible, is_samesum=True),
    COMPILE: Mode(contextlib.nullcontext, "inductor"),
    COMPILE_ENABLE: Mode(_enabled, "inductor", is_samesum=True),
    COMPILE_BACKEND: Mode(contextlib.nullcontext, "samesum", is_samesum=True),
}
EAGER = [name for name, mode in MODES.items() if not mode.backend]
