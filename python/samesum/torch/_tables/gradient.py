"""The gradient of an `EmbeddingBags`, which stays unsummed until the step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import samesum
from samesum._torch_private.tensors import WrapperTensor
from samesum.torch._operators.definitions import accumulator

aten = torch.ops.aten


class Entries(NamedTuple):
    """Row ``index[i]`` of the table gets ``weights[i] * values[source[i]]``."""

    index: Tensor  # type: ignore[assignment]  # hides tuple.index
    source: Tensor
    weights: Tensor | None
    values: Tensor


def joined(parts: Sequence[Entries]) -> Entries:
    """One after another."""
    if len(parts) == 1:
        return parts[0]
    sources, weights, before = [], [], 0
    for part in parts:
        sources.append(part.source.long() + before)
        before += len(part.values)
        if any(each.weights is not None for each in parts):
            ones = part.values.new_ones(()).expand(part.index.shape)
            weights.append(ones if part.weights is None else part.weights)
    index, values = torch.cat([x.index for x in parts]), torch.cat([x.values for x in parts])
    return Entries(index, torch.cat(sources), torch.cat(weights) if weights else None, values)


class BagGradient(WrapperTensor):
    """What ``weight.grad`` is: the ids and the pooled gradient of each backward, in order.

    It takes part in autograd's accumulation, ``zero_grad``, ``GradScaler`` and scaling in place.
    Anything else that PyTorch does with a gradient raises TypeError.
    """

    parts: list[Entries]

    def __new__(cls, like: Tensor, parts: Sequence[Entries]) -> "BagGradient":
        self = cls.shaped_like(like)
        self.parts = list(parts)
        return self

    def __repr__(self) -> str:  # type: ignore[override]
        return f"<BagGradient {tuple(self.shape)} of {sum(len(x.index) for x in self.parts)} ids>"

    def entries(self) -> Entries:
        """Of all its backwards. The values and weights have the table's accumulator type."""
        if self.parts:
            return joined(self.parts)
        none = torch.empty(0, dtype=torch.int32, device=self.device)
        values = none.new_empty((0, self.shape[1]), dtype=accumulator(self.dtype))
        return Entries(none, none, None, values)

    def summed(self, *, exact: bool = False) -> samesum.RowSparse:
        """The rows that a step would use. It makes room for a row for each id."""
        index, source, weights, values = self.entries()
        rows = self.shape[0]
        return samesum.coalesce(index, values, rows, source=source, weights=weights, exact=exact)

    def _copied_parts(self) -> list[Entries]:
        return [part._replace(values=part.values.clone()) for part in self.parts]

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, first = op.overloadpacket, args[0]
        other: Any = args[1] if len(args) > 1 else None
        are_alike = isinstance(first, cls) and isinstance(other, cls) and not kwargs
        if name is aten.detach:
            alias = cls(first, [])
            alias.parts = first.parts
            return alias
        if name in (aten.clone, aten.new_empty_strided):
            return cls(first, first._copied_parts() if name is aten.clone else [])
        if name is aten.add and are_alike:
            return cls(first, first._copied_parts() + other._copied_parts())
        if name in (aten.add_, aten.copy_) and are_alike:
            first.parts[:] = (first.parts if name is aten.add_ else []) + other._copied_parts()
        elif name is aten.zero_:
            first.parts.clear()
        elif name in (aten.mul_, aten.div_) and getattr(other, "ndim", 0) == 0 and not kwargs:
            for part in first.parts:
                op(part.values, other)
        elif name is aten._amp_foreach_non_finite_check_and_unscale_:
            values = [[y.values for y in x.parts] if isinstance(x, cls) else [x] for x in first]
            for each in filter(None, values):
                op(each, *args[1:])
            return None
        else:
            raise TypeError(
                f"{name} cannot take the gradient of an EmbeddingBags, which is not summed yet. "
                "Use the optimisers and clip_grad_norm_ of samesum.torch.optim, "
                "samesum.distributed.average_gradient in place of DDP, or grad.summed()."
            )
        return first
