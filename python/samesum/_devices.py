"""The devices of this machine."""

from dataclasses import dataclass
from typing import TypeAlias

from samesum import _core

_LACKS = ("f64", "subnormals", "exact division", "64-bit atomics")  # samesum_lack, bit by bit


@dataclass(frozen=True)
class Device:
    """A device, for an operation's ``device=``. Asking for more than its name opens it.

    >>> cpu = samesum.devices()[0]
    >>> str(cpu), cpu.is_gpu, cpu.lacks
    ('cpu', False, ())
    """

    name: str
    """``"cpu"``, ``"opencl:N"`` or ``"cuda:N"``."""

    def __str__(self) -> str:
        return self.name

    @property
    def description(self) -> str:
        """The hardware and its driver."""
        return _core.describe(self.name).description

    @property
    def memory(self) -> int:
        """In bytes."""
        return _core.describe(self.name).memory

    @property
    def is_gpu(self) -> bool:
        return _core.describe(self.name).is_gpu

    @property
    def lacks(self) -> tuple[str, ...]:
        """Those of "f64", "subnormals", "exact division" and "64-bit atomics" that it lacks."""
        bits = _core.describe(self.name).lacks
        return tuple(name for bit, name in enumerate(_LACKS) if bits >> bit & 1)


DeviceLike: TypeAlias = Device | str | None


def devices() -> list[Device]:
    """The CPU, then the OpenCL devices, then the CUDA ones.

    >>> samesum.devices()[0]
    Device(name='cpu')
    """
    return [Device(name) for name in _core.device_names()]
