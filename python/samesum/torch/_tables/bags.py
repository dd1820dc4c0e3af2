"""Many embedding tables in one module."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

import samesum
from samesum import _core
from samesum.torch._operators.definitions import accumulator
from samesum.torch._switch.coverage import switches
from samesum.torch._tables.gradient import BagGradient, Entries


def _gradients(ctx: Any, grad: Tensor) -> Any:
    index, source, weights, offsets, weight = ctx.saved_tensors
    # Copies, since the caller may use its own tensors again before the step.
    dtype = accumulator(grad.dtype)
    values = _core.rows_of_bags(grad) if grad.dtype == dtype else grad.to(dtype).flatten(0, 1)
    if offsets is not None:
        values /= offsets.diff().clamp(min=1).view(grad.shape[1::-1]).T.reshape(-1, 1)
    of_table = of_weights = None
    if ctx.needs_input_grad[0]:
        kept = None if weights is None else weights.detach().to(dtype, copy=True)
        of_table = BagGradient(ctx.like, [Entries(index, source, kept, values)])
    if ctx.needs_input_grad[1]:
        dots = samesum.gather_dot(weight, index, values, source, dtype=weights.dtype)
        of_weights = dots.view(weights.shape)
    return of_table, of_weights, None, None, None


class _Pooling(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, weights: Tensor | None, ids: Tensor, offsets: Tensor, bags: Any
    ) -> Any:
        averages = bags.mode == "mean"
        pooled, index, source = _core.with_rules(
            _core.FILL_OUTPUTS | switches.rules,
            _core.pool,
            *(weight, bags.rows, ids, offsets, weights, averages, False),
        )
        needed = weight if ctx.needs_input_grad[1] else None
        ctx.save_for_backward(index, source, weights, offsets if averages else None, needed)
        ctx.like = weight
        return pooled

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        if torch.is_grad_enabled():  # without create_graph, the wrapper would only cost time
            return once_differentiable(_gradients)(ctx, grad)
        return _gradients(ctx, grad)


class EmbeddingBags(torch.nn.Module):
    """Several embedding tables, each of which sums or averages bags of its rows.

    Train it with `samesum.torch.optim`. No step then waits for the device, or stores a row for each
    id.

    Args:
        rows: of each table. The one parameter, ``weight``, has them one after another, and starts
            from the standard normal distribution.
        dim: the width of every table.

    >>> bags = samesum.torch.EmbeddingBags([1000, 30], 16)
    >>> bags(torch.tensor([999, 4, 7, 29]), torch.tensor([0, 2, 3, 3, 4])).shape
    torch.Size([2, 2, 16])
    """

    def __init__(
        self,
        rows: Sequence[int],
        dim: int,
        mode: Literal["sum", "mean"] = "sum",
        *,
        dtype: torch.dtype | None = None,
        device: torch.device | str | int | None = None,
    ) -> None:
        super().__init__()
        self.rows, self.dim, self.mode = tuple(map(operator.index, rows)), dim, mode
        if not self.rows or min(self.rows) < 0:
            raise ValueError(f"EmbeddingBags: rows is {rows}, not one or more numbers of rows")
        if mode not in ("sum", "mean"):
            raise ValueError(f"EmbeddingBags: mode is {mode!r}, not 'sum' or 'mean'")
        self.weight = torch.nn.Parameter(
            torch.empty(sum(self.rows), dim, dtype=dtype, device=device)
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.weight)

    def extra_repr(self) -> str:
        return f"{list(self.rows)}, {self.dim}, mode={self.mode!r}"

    def forward(self, ids: Tensor, offsets: Tensor, weights: Tensor | None = None) -> Tensor:
        """The bags' sums or means, as (batch, tables, dim). An empty bag gives zeros.

        Args:
            ids: (N), table by table. Each counts from its own table's start.
            offsets: (tables * batch + 1), from 0 to N. Bag b of table t begins at
                ``offsets[t * batch + b]``.
            weights: (N), which multiply the rows, and may require a gradient.
        """
        pool: Any = _Pooling.apply
        if torch.compiler.is_compiling():
            pool = torch.compiler.disable(pool)  # type: ignore[no-untyped-call]
        pooled: Tensor = pool(self.weight, weights, ids, offsets, self)
        return pooled
