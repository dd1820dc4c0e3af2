"""The table of PyTorch's scatters, which both switches and the compiler share.

Sums of integers, maxima and minima are the same in any order, so they are not in it.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from samesum.torch._takeovers import dense, embeddings, resizing, sampling, segments, sparse
from samesum.torch._takeovers.takeover import COMPRESSED, COO, Takeover

__all__ = ["TAKEOVERS", "Takeover"]

_EXTREMES = ("amax", "amin", "max", "min")
_SPARSE = (COO, COMPRESSED)


def _first(x: Tensor, *args: Any, **kwargs: Any) -> Tensor | None:
    dtype = x.dtype
    return x if dtype.is_floating_point or dtype.is_complex else None


def _first_if(position: int, test: Callable[[Any], object], default: object = None) -> Any:
    """Where the argument at that position passes the test."""

    def summed(*args: Any, **kwargs: Any) -> Tensor | None:
        return (
            _first(args[0]) if test(args[position] if len(args) > position else default) else None
        )

    return summed


def _is_sum(reduce: str) -> bool:
    return reduce not in _EXTREMES


def _has_repeats(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_sparse and not x.is_coalesced()


def _repeats_added(self: Tensor, other: Tensor, **_: Any) -> Tensor | None:
    if not _has_repeats(other) or self.layout != torch.strided:
        return None
    return _first(other) if _first(self) is None else self


def _bin_weights(self: Tensor, weights: Tensor | None = None, *_: int) -> Tensor | None:
    """Weights of any dtype but float32 are summed as float64."""
    if weights is None or self.shape == (0,):
        return None
    return weights if weights.is_floating_point() else weights.new_empty(0, dtype=torch.float64)


def _histogram_weights(*args: Any, weight: Tensor | None = None, **kwargs: Any) -> Tensor | None:
    return weight


def _without_deterministic_mode(*args: Any, **kwargs: Any) -> Tensor | None:
    """In that mode PyTorch has another kernel, or says itself that it has none."""
    return None if torch.are_deterministic_algorithms_enabled() else _first(*args)


def _update(name: str, summed: Any, run: Any, overloads: tuple[str, ...] = ("",)) -> Takeover:
    """An operator with a kernel of its own for a new result, for one in place and for `out=`."""
    new = [f"{name}.{each}" for each in overloads]
    outs = [f"{each}_out".replace("._", ".") for each in new]
    operators = [*new, *outs, *(f"{name}_.{each}" for each in overloads)]
    return Takeover(name, operators, summed, run, updates=True, compiled=new)


def _returning(operator: str, summed: Any, run: Any) -> Takeover:
    return Takeover(operator.lstrip("_"), [operator], summed, run, compiled=[operator])


def _listed(operator: str, summed: Any = _first, **where: Any) -> Takeover:
    return Takeover(operator.partition(".")[0].strip("_"), [operator], summed, **where)


_DENSE = [
    _update("index_add", _first, dense.index_add),
    _update("scatter_add", _first, dense.scatter_add),
    _update("scatter", _first, dense.scatter, ("reduce", "value_reduce")),
    _update("scatter_reduce", _first_if(4, _is_sum), dense.scatter_reduce, ("two",)),
    _update("index_reduce", _first_if(4, _is_sum), dense.index_reduce),
    Takeover(
        "index_put",
        ["_index_put_impl_"],
        _first_if(3, bool),
        dense.index_put,
        updates=True,
        compiled=["index_put", "_unsafe_index_put"],
    ),
    Takeover("put", ["put_"], _first_if(3, bool), dense.put, updates=True, compiled=["put"]),
    _returning("bincount", _bin_weights, segments.bincount),
    _returning("segment_reduce", _first_if(1, _is_sum), segments.segment_reduce),
]

_POOLS = _first_if(4, lambda mode: mode != embeddings.MAX)
_LOOKUPS = [
    _returning("embedding_dense_backward", _first, embeddings.embedding_backward),
    *(
        _returning(operator, _POOLS, embeddings.embedding_bag)._replace(wraps=True)
        for operator in ("_embedding_bag", "_embedding_bag_forward_only")
    ),
    # It calls the next one, unless the gradient is sparse, which lists its entries unsummed.
    Takeover(
        "embedding_bag_dense_backward",
        [],
        _first_if(9, lambda sparse: not sparse),
        embeddings.bag_backward,
        compiled=["_embedding_bag_backward"],
    ),
    _returning("_embedding_bag_dense_backward", _first, embeddings.dense_bag_backward),
    _returning(
        "_embedding_bag_per_sample_weights_backward", _first, embeddings.bag_weights_backward
    ),
    *(
        _returning(
            f"grid_sampler_{dims}d_backward",
            _first,
            functools.partial(sampling.grid_sampler_backward, dims),
        )
        for dims in (2, 3)
    ),
    _returning("cudnn_grid_sampler_backward", _first, sampling.cudnn_grid_sampler_backward),
    *(
        _returning(
            f"upsample_{kind}_backward",
            _first,
            functools.partial(resizing.upsample_backward, kind),
        )
        for kind in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")
    ),
]

_WITH_REPEATS = _first_if(0, _has_repeats)
_SPARSE_SUMS = [
    Takeover("coalesce", ["_coalesce"], _WITH_REPEATS, sparse.coalesce, layouts=[COO]),
    Takeover("to_dense", ["_to_dense"], _WITH_REPEATS, sparse.to_dense, layouts=[COO]),
    Takeover("add", ["add.out"], _repeats_added, sparse.add, updates=True, layouts=[COO]),
    Takeover("addmm", ["addmm", "addmm_", "addmm.out"], _first, sparse.addmm, layouts=_SPARSE),
    Takeover("addmv", ["addmv.out"], _first, sparse.addmv, layouts=[COMPRESSED]),
    Takeover("bmm", ["bmm", "bmm.out"], _first, sparse.bmm, layouts=_SPARSE),
    Takeover(
        "sparse_mm_reduce",
        ["_sparse_mm_reduce_impl"],
        _first_if(2, _is_sum),
        sparse.mm_reduce,
        layouts=[COMPRESSED],
    ),
    Takeover(
        "sparse_mm_reduce_backward",
        ["_sparse_mm_reduce_impl_backward"],
        _first,
        sparse.mm_reduce_backward,
        layouts=[COMPRESSED],
    ),
]

_SOFTMAXES = [
    f"_sparse_{name}{part}"
    for name in ("softmax", "log_softmax")
    for part in ("", "_backward_data")
]
_HISTOGRAMS = [
    *(f"histogram.{bins}{out}" for bins in ("bin_ct", "bins_tensor") for out in ("", "_out")),
    *(f"_histogramdd_from_{bins}" for bins in ("bin_cts", "bin_tensors")),
]
_BACKWARDS_BY_ATOMICS = [
    *(f"_upsample_{kind}_aa" for kind in ("bilinear2d", "bicubic2d")),
    *(f"{kind}_pad{dims}d" for kind in ("reflection", "replication") for dims in (1, 2, 3)),
    *(
        f"{kind}_pool{dims}d"
        for kind in ("_adaptive_avg", "adaptive_max", "fractional_max")
        for dims in (2, 3)
    ),
    "avg_pool3d",
    "max_pool3d_with_indices",
    "_ctc_loss",
]
_LEFT_TO_PYTORCH = [
    *(
        _listed(operator, layouts=[COO])
        for operator in ("_sparse_sparse_matmul", "hspmm", "hspmm.out", "sspaddmm.out", *_SOFTMAXES)
    ),
    *(
        _listed(operator, layouts=[COMPRESSED])
        for operator in ("_sparse_csr_sum.dim_dtype", "_sparse_csr_prod.dim_dtype", "baddbmm.out")
    ),
    _listed("sparse_mask", _WITH_REPEATS, layouts=[COO]),
    *(_listed(operator, _histogram_weights, only_on="CPU") for operator in _HISTOGRAMS),
    *(
        _listed(f"{name}_backward", _without_deterministic_mode, only_on="CUDA")
        for name in _BACKWARDS_BY_ATOMICS
    ),
]

TAKEOVERS = [*_DENSE, *_LOOKUPS, *_SPARSE_SUMS, *_LEFT_TO_PYTORCH]
