"""The table of PyTorch's scatters, which the switch and the compiler share.

No order changes a sum, a maximum or a minimum of integers, so those are not in it.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from samesum.torch._overrides import banded, dense, embeddings, images, sampling, segments, sparse
from samesum.torch._overrides.attention import attention_backward, stretched
from samesum.torch._overrides.checks import no_such_operation
from samesum.torch._overrides.override import COMPRESSED, COO, Override
from samesum.torch._switch.guards import has_whole_windows, has_windows_apart, reflects_apart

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


def _assigned(self: Tensor, indices: Any, values: Tensor, adds: bool = False, *_: bool) -> Any:
    is_supported = self.is_floating_point() or self.dtype in (torch.int64, torch.int32, torch.uint8)
    return self if is_supported and not adds else None


def _crops_nothing(grad: Tensor, self: Tensor, padding: list[int]) -> bool:
    """Otherwise PyTorch 2.11's deterministic kernel gives a wrong gradient."""
    return min(padding) >= 0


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


def _unless_both_sparse(self: Tensor, mat1: Tensor, mat2: Tensor, **_: Any) -> Tensor | None:
    """cuSPARSE's product of two sparse matrices repeats."""
    return None if torch.strided not in (mat1.layout, mat2.layout) else _first(self)


def _update(name: str, summed: Any, run: Any, overloads: tuple[str, ...] = ("",)) -> Override:
    """An operator with a kernel of its own for a new result, for one in place and for `out=`."""
    new = [f"{name}.{each}" for each in overloads]
    outs = [f"{each}_out".replace("._", ".") for each in new]
    operators = [*new, *outs, *(f"{name}_.{each}" for each in overloads)]
    return Override(name, operators, summed, run, updates=True, compiled=new)


def _returning(operator: str, summed: Any, run: Any, *args: Any) -> Override:
    """`run` first takes `args`."""
    name, run = operator.rpartition(":")[2].lstrip("_"), functools.partial(run, *args)
    return Override(name, [operator], summed, run, compiled=[operator])


def _layer(operator: str, run: Any, *args: Any, unless: Any = lambda *_: False) -> Override:
    """For a GPU alone. Calls that pass the test `unless` repeat in PyTorch's own kernel."""
    row = _returning(operator, lambda *x: None if unless(*x) else _first(*x), run, *args)
    return row._replace(compiled=(), on_cpu=False, wraps=run is images.nll_loss2d)


def _sparse(name: str, operators: list[str], summed: Any, run: Any, *layouts: str) -> Override:
    updates = name in ("add", "addmm", "addmv")
    return Override(name, operators, summed, run, updates, layouts=layouts, may_differ=True)


_DENSE = [
    _update("index_add", _first, dense.index_add),
    _update("scatter_add", _first, dense.scatter_reduce),
    _update("scatter", _first, dense.scatter, ("reduce", "value_reduce")),
    _update("scatter_reduce", _first, dense.scatter_reduce, ("two",)),
    _update("index_reduce", _first, dense.index_reduce),
    # In its deterministic mode, PyTorch's assignment on a GPU sorts, with a dozen launches.
    Override("assign", ["_index_put_impl_"], _assigned, dense.index_put, True, on_cpu=False),
    Override(
        "index_put",
        ["_index_put_impl_"],
        _first_if(3, bool),
        dense.index_put,
        updates=True,
        compiled=["index_put", "_unsafe_index_put"],
    ),
    Override("put", ["put_"], _first_if(3, bool), dense.put, updates=True, compiled=["put"]),
    _returning("bincount", _bin_weights, segments.bincount),
    _returning("segment_reduce", _first_if(1, _is_sum), segments.segment_reduce),
]

_LOOKUPS = [
    _returning("embedding_dense_backward", _first, embeddings.embedding_backward),
    *(
        _returning(operator, _first, embeddings.embedding_bag)._replace(wraps=True)
        for operator in ("_embedding_bag", "_embedding_bag_forward_only")
    ),
    # It calls the next one, unless the gradient is sparse, which lists its entries unsummed.
    Override(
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
    _returning("grid_sampler_2d_backward", _first, sampling.grid_sampler_backward, 2),
    _returning("grid_sampler_3d_backward", _first, sampling.grid_sampler_backward, 3),
    _returning("cudnn_grid_sampler_backward", _first, sampling.cudnn_grid_sampler_backward),
    *(
        _returning(f"upsample_{kind}_backward", _first, banded.upsample_backward, kind)
        for kind in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")
    ),
]

_ADAPTIVE, _MAXIMA = banded.adaptive_avg_pool_backward, images.max_pool_backward
_LAYERS = [
    _layer("_upsample_bilinear2d_aa_backward", banded.upsample_backward, "bilinear2d_aa"),
    _layer("_upsample_bicubic2d_aa_backward", banded.upsample_backward, "bicubic2d_aa"),
    _layer("_adaptive_avg_pool2d_backward", _ADAPTIVE, 2, unless=has_whole_windows),
    _layer("_adaptive_avg_pool3d_backward", _ADAPTIVE, 3, unless=has_whole_windows),
    _layer("avg_pool3d_backward", banded.avg_pool3d_backward, unless=has_windows_apart),
    _layer("adaptive_max_pool2d_backward", _MAXIMA, 2, unless=has_whole_windows),
    _layer("adaptive_max_pool3d_backward", _MAXIMA, 3, unless=has_whole_windows),
    *(_layer(f"fractional_max_pool{n}d_backward", _MAXIMA, n) for n in (2, 3)),
    _layer("max_pool3d_with_indices_backward", _MAXIMA, 3, unless=has_windows_apart),
    _layer("reflection_pad1d_backward", banded.pad_backward, True, unless=reflects_apart),
    _layer("reflection_pad2d_backward", banded.pad_backward, True, unless=_crops_nothing),
    _layer("reflection_pad3d_backward", banded.pad_backward, True),
    *(_layer(f"replication_pad{n}d_backward", banded.pad_backward, False) for n in (1, 2, 3)),
    _layer("nll_loss2d_forward", images.nll_loss2d, unless=lambda *x: x[3] == images.NO_REDUCTION),
    _layer("_scaled_dot_product_efficient_attention_backward", attention_backward)._replace(
        summed=stretched, wraps=True
    ),
    _layer("torchvision::_roi_align_backward", images.roi_align_backward),
]

_WITH_REPEATS = _first_if(0, _has_repeats)
_SPARSE_SUMS = [
    _sparse("coalesce", ["_coalesce"], _WITH_REPEATS, sparse.coalesce, COO),
    _sparse("to_dense", ["_to_dense"], _WITH_REPEATS, sparse.to_dense, COO),
    _sparse("add", ["add.out"], _repeats_added, sparse.add, COO),
    _sparse("addmm", ["addmm", "addmm_", "addmm.out"], _unless_both_sparse, sparse.addmm, *_SPARSE),
    _sparse("addmv", ["addmv.out"], _first, sparse.addmv, COMPRESSED),
    _sparse("bmm", ["bmm", "bmm.out"], _first, sparse.bmm, *_SPARSE),
    _sparse("baddbmm", ["baddbmm.out"], _first, no_such_operation, COMPRESSED),
    _sparse(
        "sparse_mm_reduce",
        ["_sparse_mm_reduce_impl"],
        _first_if(2, _is_sum),
        sparse.mm_reduce,
        COMPRESSED,
    ),
    _sparse(
        "sparse_mm_reduce_backward",
        ["_sparse_mm_reduce_impl_backward"],
        _first,
        sparse.mm_reduce_backward,
        COMPRESSED,
    ),
]

OVERRIDES = [*_DENSE, *_LOOKUPS, *_LAYERS, *_SPARSE_SUMS]
