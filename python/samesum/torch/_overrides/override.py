"""One row of the table of overrides, and its forms for an operator's overloads."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from samesum._torch_private.dispatcher import aten, share_memory
from samesum.torch._overrides.checks import no_such_operation, require, require_alike

DENSE, COO, COMPRESSED = "", "Sparse", "SparseCsr"
"""Layouts, as they begin the names of dispatch keys."""


def _stored(out: Tensor, result: Tensor, *inputs: object) -> Tensor:
    """As `out=` stores: it is resized, with a warning unless it was empty."""
    require(out.layout == torch.strided)
    require_alike(result, out)
    dense = (x for x in inputs if isinstance(x, Tensor) and x.layout == torch.strided)
    require(not any(share_memory(out, x) for x in dense))
    aten("clone.out")(result, out=out)
    return out


class Override(NamedTuple):
    name: str
    """In a `Coverage`."""
    operators: Sequence[str]
    """ATen's overloads whose kernels the switch replaces. Its others call one of these."""
    summed: Callable[..., Tensor | None]
    """Given a call's arguments, its data, if it combines inexact numbers in an order of its own."""
    run: Callable[..., Any] = no_such_operation
    """It takes the arguments too."""
    updates: bool = False
    """Whether `run` first takes where to write: the operator's first argument, or None."""
    wraps: bool = False
    """Whether `run` first takes PyTorch's own kernel."""
    layouts: Sequence[str] = (DENSE,)
    compiled: Sequence[str] = ()
    """The overloads that stand for it in a compiler's graph."""
    may_differ: bool = False
    """Whether PyTorch's kernel for CUDA may not repeat, though its own mode passes it."""
    on_cpu: bool = True
    """Otherwise the CPU keeps PyTorch's kernel, which repeats."""

    def kernels(self, devices: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each operator with each dispatch key. The CPU is the first device."""
        devices = devices[not self.on_cpu :]
        for device, operator, layout in itertools.product(devices, self.operators, self.layouts):
            yield operator, layout + device

    def name_for(self, args: Sequence[Any]) -> str:
        """The backward of indexing calls `index_put`'s kernel by its own name, and as unsafe."""
        return "index_put_impl" if self.name == "index_put" and len(args) > 4 else self.name

    def form_for(self, operator: str, stock: Callable[..., Any]) -> Callable[..., Any]:
        """`run`, with the arguments and the effect of that overload."""
        run, updates = functools.partial(self.run, stock) if self.wraps else self.run, self.updates
        new = functools.partial(run, None) if updates else run

        def in_place(self: Tensor, *args: Any, **kwargs: Any) -> Any:
            if updates:
                return run(self, self, *args, **kwargs)
            result = run(self, *args, **kwargs)
            require(result.shape == self.shape)
            return self.copy_(result)

        def into(self: Tensor, *args: Any, out: Tensor, **kwargs: Any) -> Any:
            if out is self and updates:
                return in_place(self, *args, **kwargs)
            return _stored(out, new(self, *args, **kwargs), *args)

        if run is no_such_operation:
            return run
        packet, _, overload = operator.partition(".")
        return into if overload.endswith("out") else in_place if packet.endswith("_") else new
