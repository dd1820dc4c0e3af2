"""The backward of memory-efficient attention from many queries to few keys.

In its deterministic mode PyTorch gives each head of each sample to one work-group, which leaves a
GPU idle if those are few. So stretches of the queries go to its kernel as samples of their own, and
their gradients of the keys and values are then added up.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_GROUPS = 256  # that fill a GPU
_LEAST_QUERIES, _LEAST_STRETCHES = 256, 4
_BLOCK = 64  # queries, in which the kernel reads them


def _count_stretches(query: Tensor, key: Tensor) -> int:
    """Each has no fewer queries than there are keys, so their gradients take little memory."""
    samples, heads, length, _ = query.shape
    return min(length // max(key.shape[2], _LEAST_QUERIES), _GROUPS // max(samples * heads, 1))


def stretched(grad: Tensor, query: Tensor, key: Tensor, *args: Any, **_: Any) -> Tensor | None:
    """The query, if the call gains by stretches and has no bias, dropout or causal mask."""
    _value, bias, _out, _log_sums, _seed, _offset, dropout, _wanted, *is_causal = args
    is_plain = bias is None and not dropout and not any(is_causal) and query.numel()
    return query if is_plain and _count_stretches(query, key) >= _LEAST_STRETCHES else None


def attention_backward(stock: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    grad, query, key, value, _, out, log_sums, *rest = args
    samples, length, count = len(query), query.shape[2], _count_stretches(query, key)
    padding = -length % (count * _BLOCK)

    def folded(x: Tensor) -> Tensor:
        x = x[:, :, :length].transpose(1, 2)
        x = torch.cat([x, x.new_zeros(samples, padding, *x.shape[2:])], 1) if padding else x
        return x.reshape(samples * count, -1, *x.shape[2:]).transpose(1, 2)

    def unfolded(x: Tensor) -> Tensor:
        return torch.unflatten(x.transpose(1, 2), 0, (samples, count))

    shared = [x.repeat_interleave(count, 0) for x in (key, value)]
    forward = folded(out), folded(log_sums).contiguous()
    found = stock(folded(grad), folded(query), *shared, None, *forward, *rest, **kwargs)
    of_query = unfolded(found[0]).flatten(1, 2)[:, :length].contiguous()
    totals = of_query, unfolded(found[1]).sum(1), unfolded(found[2]).sum(1)
    return *(x.transpose(1, 2) for x in totals), None
