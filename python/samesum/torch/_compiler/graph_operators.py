"""The operators that compiled graphs call. Only Inductor's caches name them, so they may change."""

import functools
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.types import Number

import samesum
from samesum import _core
from samesum._arrays import Bounds, with_axes
from samesum._torch_private import dispatcher
from samesum.torch._overrides.checks import on_torch
from samesum.torch._overrides.override import Override
from samesum.torch._overrides.routing import on_samesum, route
from samesum.torch._overrides.table import OVERRIDES
from samesum.torch._switch.coverage import count_taken

_LIBRARY: Any = torch.library.Library("samesum_compiled", "DEF")  # type: ignore[no-untyped-call]
_WAITING = ("bincount", "segment_reduce")
_FEW = 2**20  # entries, which a GPU groups within each sum in less time than a plan takes


def _define(name: str, signature: str, kernel: Any, fake: Any, *tags: torch.Tag) -> Any:
    _LIBRARY.define(name + signature, tags=(torch.Tag.needs_fixed_stride_order, *tags))
    _LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    _LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")  # it is traced already
    op = getattr(torch.ops.samesum_compiled, name).default
    torch.library.register_fake(op, fake, lib=_LIBRARY)
    return op


def _twin(override: Override, operator: str) -> Any:
    """It has the arguments and results of ATen's operator, and runs the override."""
    op = dispatcher.aten(operator)
    ours = override.form_for(operator, functools.partial(on_torch, op))
    name = operator.replace(".", "_").strip("_")

    def kernel(*args: Any, **kwargs: Any) -> Any:
        data: Any = override.summed(*args, **kwargs)
        return route(override, data, ours, op, args, kwargs)

    tags = [torch.Tag.cudagraph_unsafe] if name in _WAITING else []
    return _define(name, dispatcher.signature_of(op), kernel, functools.partial(op), *tags)


TWINS = {
    dispatcher.aten(operator): (override, _twin(override, operator))
    for override in OVERRIDES
    for operator in override.compiled
}


def _operator(fake: Callable[..., Tensor], function: Any) -> Any:
    signature = torch.library.infer_schema(function, mutates_args=())
    return _define(function.__name__, signature, functools.partial(on_samesum, function), fake)


def _token(index: Tensor, *_: Any) -> Tensor:
    return index.new_empty(1)


@functools.partial(_operator, _token)
def plan(index: Tensor, bounds: str, size: int) -> Tensor:
    """A graph passes only tensors, so one carries the plan, which lasts until its last use."""
    token: Any = _token(index)
    token.plan = None if index.is_cuda and len(index) <= _FEW else _core.plan(index, size, bounds)
    return token


def _sums_like(*arguments: Any) -> Tensor:
    size, axis, _, values = arguments[3:7]
    return values.new_empty(with_axes(values.shape, axis, 1, (size,)))


@functools.partial(_operator, _sums_like)
def add_rows(
    index: Tensor,
    bounds: str,
    token: Tensor | None,
    size: int,
    axis: int,
    start: Tensor | None,
    values: Tensor,
    source: Tensor | None,
    source_bounds: str,
    weights: Tensor | None,
    alpha: Number,
    name: str,
) -> Tensor:
    """`samesum.index_add`, to zeros if there is no `start`. `name` is for a `Coverage`."""
    out = None
    if start is None:  # a written sum could be -0, where PyTorch's is +0
        start = out = values.new_zeros(with_axes(values.shape, axis, 1, (size,)))
    where = getattr(token, "plan", None) or index
    both = bounds if bounds == source_bounds else f"{bounds},{source_bounds}"
    how = axis, alpha, both, False, False, source, weights, out
    result: Tensor = _core.operators.index_add(values, start, where, *how)
    count_taken(name)
    return result


def _dots_like(a: Tensor, index: Tensor, b: Tensor, _: Tensor, __: str, per_head: bool) -> Tensor:
    return a.new_empty((index.shape[0], *a.shape[1 : 1 + per_head]))


@functools.partial(_operator, _dots_like)
def dot_rows(
    a: Tensor, index: Tensor, b: Tensor, source: Tensor, bounds: str, per_head: bool
) -> Tensor:
    return samesum.gather_dot(a, index, b, source, per_head=per_head, bounds=cast(Bounds, bounds))
