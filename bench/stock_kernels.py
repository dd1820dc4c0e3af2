"""The switch leaves its kernels in PyTorch, and the other modes would pay for passing through."""

from samesum._torch_private.dispatcher import libraries
from samesum.torch._switch.hooks import replaced


def remove_kernels() -> None:
    """No other thread may be using PyTorch. The switch puts them back."""
    while libraries:
        libraries.pop()._destroy()
    replaced.clear()
