"""Runs unchanged PyTorch code on samesum, by watching the operators that it dispatches."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from samesum.torch._private import autograd
from samesum.torch._takeovers import IN_PLACE, RETURNING, Declined

_Arguments = dict[str, Any]

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def _has_repeats(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_sparse and not x.is_coalesced()


def _adds_repeats(arguments: _Arguments) -> bool:
    return _has_repeats(arguments.get("other")) and arguments["self"].layout == torch.strided


# For each operator that can combine several elements into one in an order of its own: whether a
# call does. Maxima and minima do not depend on the order.
_SCATTERS: dict[str, Callable[[_Arguments], object]] = {
    **dict.fromkeys(
        [
            "bincount",
            "embedding_bag_backward",
            "embedding_bag_dense_backward",
            "embedding_dense_backward",
            "index_add",
            "scatter_add",
        ],
        lambda arguments: True,
    ),
    **dict.fromkeys(
        ["index_put", "index_put_impl", "put", "unsafe_index_put"],
        lambda arguments: arguments.get("accumulate"),
    ),
    **dict.fromkeys(
        ["index_reduce", "scatter", "scatter_reduce"],
        lambda arguments: arguments.get("reduce") not in (None, "amax", "amin"),
    ),
    **dict.fromkeys(["coalesce", "to_dense"], lambda arguments: _has_repeats(arguments["self"])),
    "add": _adds_repeats,
}


@dataclass
class Coverage:
    """The floating-point scatters that a `reproducible` block has met so far."""

    taken: Counter[str] = field(default_factory=Counter)
    """How often each operator ran on samesum."""
    missed: Counter[str] = field(default_factory=Counter)
    """How often each ran on PyTorch, by ``"operator: reason"``."""

    def __str__(self) -> str:
        lines = [f"on samesum  {count:>7,}  {name}" for name, count in sorted(self.taken.items())]
        lines += [f"on PyTorch  {count:>7,}  {why}" for why, count in sorted(self.missed.items())]
        return "\n".join(lines) or "no scatters"


def _inexact_data(arguments: _Arguments) -> Tensor | None:
    """Sums of integers are the same in any order."""
    tensors = (x for x in arguments.values() if isinstance(x, Tensor))
    return next((x for x in tensors if x.is_floating_point() or x.is_complex()), None)


def _take_over(name: str, in_place: bool, data: Tensor, arguments: _Arguments) -> Tensor:
    if name not in IN_PLACE and name not in RETURNING:
        raise Declined("samesum has no such operation")
    if data.dtype not in _FLOATS or data.device.type not in ("cpu", "cuda"):
        raise Declined(f"samesum has no {data.dtype} on {data.device.type}")
    out: Tensor | None = arguments.pop("out", None)
    result: Tensor
    if name in RETURNING:
        result = RETURNING[name](**arguments)
    else:
        result = arguments["self"] if in_place else arguments["self"].clone()
        IN_PLACE[name](**arguments | {"self": result})
    return result if out is None else out.resize_(result.shape).copy_(result)


class _Switch(TorchDispatchMode):
    supports_higher_order_operators = True  # by passing them on

    def __init__(self, strict: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.strict = strict
        self.coverage = Coverage()

    def __torch_dispatch__(
        self,
        func: Any,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: _Arguments | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        spelling = func.__name__.partition(".")[0]
        name = spelling.strip("_")
        if name not in _SCATTERS or func.namespace != "aten":
            return func(*args, **kwargs)
        if any(kind is not Tensor for kind in types):
            return NotImplemented  # the subclass unwraps its tensors, and the call comes back

        names = (argument.name for argument in func._schema.arguments)
        arguments = dict(zip(names, args, strict=False)) | kwargs
        data = _inexact_data(arguments) if _SCATTERS[name](arguments) else None
        if data is None:
            return func(*args, **kwargs)
        try:
            # Autograd has recorded the operator already.
            in_place = spelling.endswith("_")
            result = autograd.in_modes(autograd.OFF, _take_over, name, in_place, data, arguments)
        except Declined as reason:
            missed = f"{name}: {reason}"
        else:
            self.coverage.taken[name] += 1
            return result
        if self.strict:
            raise NotImplementedError(f"reproducible: cannot take over {missed}")
        self.coverage.missed[missed] += 1
        return func(*args, **kwargs)


@contextlib.contextmanager
def reproducible(*, strict: bool = False) -> Iterator[Coverage]:
    """Within the block, PyTorch's floating-point scatters run on samesum.

    Those are ``index_add``, row-wise ``scatter_add``, accumulating ``index_put``, and the sums of
    sparse tensors' repeated rows; and so the backwards of ``index_select``, of indexing and of
    ``embedding``. Call ``backward()`` within the block too. Other scatters stay with PyTorch.
    Those that it knows of are listed in the result, or with ``strict`` raise NotImplementedError.

    >>> with samesum.torch.reproducible() as coverage:
    ...     ones = torch.ones(512, dtype=torch.bfloat16)
    ...     total = ones.new_zeros(1).index_add_(0, torch.zeros(512, dtype=torch.int64), ones)
    >>> total
    tensor([512.], dtype=torch.bfloat16)
    >>> coverage.taken, coverage.missed
    (Counter({'index_add': 1}), Counter())
    """
    switch = _Switch(strict)
    with switch:
        yield switch.coverage
