"""A dispatch mode that shows each operator that computes something."""

import contextlib
import functools
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from samesum._torch_private import modes

_FRESH = re.compile(r"aten\.(new_)?empty")
_SPECIFIED = {
    r"_?c10d|profiler": 0,  # a collective's results arrive later
    r"aten\._\w*(flash|efficient|cudnn)_attention(?!\w*backward)": 1,
    r"aten\.(_embedding_bag(_forward_only)?|_ctc_loss|nll_loss(2d)?_forward)\.": 1,
    r"aten\.(cudnn_batch_norm|_batch_norm_with_update|_cudnn_rnn|mkldnn_rnn_layer)\.": 3,
}
"""How many results count, of operators whose others are workspace that may be partly unwritten."""


@functools.cache
def specified(op: Any) -> int | None:
    return next((n for pattern, n in _SPECIFIED.items() if re.match(pattern, str(op))), None)


@functools.cache
def _is_view(op: Any) -> bool:
    return getattr(op, "is_view", False) or torch.Tag.inplace_view in getattr(op, "tags", ())


def leaves(things: Iterable[Any]) -> Iterator[Any]:
    for x in things:
        if isinstance(x, list | tuple | dict):
            yield from leaves(x.values() if isinstance(x, dict) else x)
        else:
            yield x


def tensors(things: Iterable[Any]) -> list[Tensor]:
    return [part for x in leaves(things) if isinstance(x, Tensor) for part in modes.dense_parts(x)]


def results_of(op: Any, args: Any, kwargs: dict[str, Any], result: Any) -> list[Tensor]:
    """What it returned, and the other arguments that it wrote."""
    found = list(result if isinstance(result, tuple) else [result])[: specified(op)]
    if (written := modes.written_by(op)) and specified(op) is None:
        given = (x for key, x in (*enumerate(args), *kwargs.items()) if key in written)
        found += [x for x in given if not any(x is each for each in found)]
    return tensors(found)


def _zeroed(x: Any, first_byte: int) -> Any:
    if not x.is_meta:
        x.untyped_storage()[first_byte:].fill_(0)
    return x


class Watcher(modes.Mode):  # type: ignore[misc]
    """Hands each operator to `watch`, but for views, and allocations, which it zeroes."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.workspaces = weakref.WeakSet[Any]()

    @contextlib.contextmanager
    def on(self) -> Iterator[None]:
        """Compiled code would hide its operators, so it runs as it was written."""
        with torch.compiler.set_stance("force_eager"), self:
            yield

    def watch(self, op: Any, args: Any, kwargs: dict[str, Any], run: Callable[[], Any]) -> Any:
        raise NotImplementedError

    def pass_over(self) -> None:
        """Is called for the operators that `watch` does not get."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(kind is not Tensor for kind in types):
            return NotImplemented  # the subclass calls operators on ordinary tensors
        kwargs = kwargs or {}
        if op is torch.ops.aten.resize_.default:
            kept = args[0].untyped_storage().nbytes()
            return _zeroed(op(*args, **kwargs), kept)
        if (is_fresh := _FRESH.match(str(op))) or _is_view(op):
            self.pass_over()
            result = op(*args, **kwargs)
            for part in tensors([result]) if is_fresh else ():
                _zeroed(part, 0)
            return result
        return self.watch(op, args, kwargs, lambda: self._run(op, args, kwargs))

    def _run(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        if count := specified(op):
            self.workspaces.update(x.untyped_storage() for x in tensors(result[count:]))
        elif op in (torch.ops.aten._to_copy.default, torch.ops.aten.copy_.default):
            source = args[op is torch.ops.aten.copy_.default]
            if result.is_cpu and getattr(source, "is_cuda", False):  # it may not have blocked
                torch.cuda.current_stream(source.device).synchronize()
        return result
