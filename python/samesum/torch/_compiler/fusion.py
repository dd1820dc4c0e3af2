"""Two passes over a compiled graph, which make the most of its scatters of rows."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.types import Number

from samesum._arrays import Bounds, with_axes
from samesum.torch._compiler.graph_operators import add_rows, dot_rows, plan
from samesum.torch._compiler.nodes import (
    emit,
    gather_of,
    identity,
    one_vector,
    only_axes,
    replace,
    same_shape,
    value_of,
    varying_axes,
    vector_of,
)
from samesum.torch._overrides.routing import is_supported

aten = torch.ops.aten
_UNROLLED = 8  # terms, up to which Inductor makes a sum part of its neighbours' kernel


@dataclass
class _Sum:
    """A scatter along one axis by a vector, with the arguments of `add_rows`."""

    node: Node
    name: str
    axis: int
    index: Node
    values: Node
    bounds: Bounds = "error"
    alpha: Number = 1
    weights: Node | None = None


def _as_sum(node: Node) -> _Sum | None:
    if getattr(node.target, "namespace", None) != "samesum_compiled":
        return None
    name, args = cast(Any, node.target).__name__.partition(".")[0], cast(Any, node.args)
    bounds: Bounds = "error"
    if name in ("index_put", "unsafe_index_put"):
        name, bounds, values, (axis, index) = "index_put", "wrap", args[2], one_vector(*args[:2])
    elif name == "index_add" and value_of(node).ndim and value_of(args[2]).ndim == 1:
        axis, index, values = args[1] % value_of(node).ndim, vector_of(args[2]), args[3]
    elif name == "scatter_add" and value_of(node).ndim:
        axis, values = args[1] % value_of(node).ndim, args[3]
        is_whole = same_shape(value_of(args[2]).shape, value_of(values).shape)
        index = vector_of(args[2], axis) if is_whole else None
    else:
        return None
    result, rows, alpha = value_of(node), value_of(values), node.kwargs.get("alpha", 1)
    if index is None or not isinstance(alpha, int | float) or not result.is_contiguous():
        return None
    is_whole = same_shape(rows.shape, with_axes(result.shape, axis, 1, value_of(index).shape))
    if not is_whole or rows.dtype != result.dtype or not is_supported(result):
        return None
    return _Sum(node, name, axis, index, values, bounds, alpha)


def _take_in_weights(total: _Sum) -> None:
    """If the values are a product, and one factor is the same along each row or head."""
    product, axis = value_of(total.values), total.axis
    if total.values.target is not aten.mul.Tensor or product.is_complex():
        return
    if statically_known_true(product.numel() == 0):
        return
    factors = [x for x in total.values.args if isinstance(x, Node)]
    if len(factors) < 2 or any(getattr(value_of(x), "dtype", 0) != product.dtype for x in factors):
        return
    if gather_of(factors[1], axis):
        factors.reverse()
    for rows, weights in (factors, factors[::-1]):
        shape, lacking = value_of(weights).shape, product.ndim - value_of(weights).ndim
        own = varying_axes(weights)  # the backward of a sum expands its gradient
        axes = [each + lacking for each in own]
        if axes not in ([axis], [axis, axis + 1]) or not same_shape(
            value_of(rows).shape, product.shape
        ):
            continue
        fits = same_shape([shape[each] for each in own], [product.shape[each] for each in axes])
        # With a factor for each element, only a gather would be saved.
        if fits and (axes[-1] < product.ndim - 1 or gather_of(rows, axis)):
            total.values, total.weights = rows, only_axes(weights, own)
            return


def _extent(graph: Graph, table: Node, axis: int) -> Node | int:
    extent = value_of(table).shape[axis]
    return extent if isinstance(extent, int) else emit(graph, aten.sym_size.int, table, axis)


def _is_zero(node: Node) -> bool:
    return node.target is aten.full.default and repr(node.args[1]) in ("0", "0.0")


def _rewrite(graph: Graph, total: _Sum) -> None:
    table, axis = cast(Node, total.node.args[0]), total.axis
    start = None if _is_zero(table) else table
    size = _extent(graph, table, axis) if start else cast(Any, table.args[0])[axis]
    _take_in_weights(total)
    gathered = gather_of(total.values, axis) or (total.values, None, total.bounds)
    indexing = total.index, total.bounds, None, size, axis
    new = emit(graph, add_rows, *indexing, start, *gathered, total.weights, total.alpha, total.name)
    replace(total.node, new)


def _rewrite_dots(graph: Graph, node: Node) -> None:
    """If it sums each row, or each head, of a product of two gathers."""
    product, dims = cast(Any, node.args[:2])
    is_product = product.target is aten.mul.Tensor and all(
        isinstance(x, Node) for x in product.args
    )
    if not is_product or not dims:
        return
    rows, gathers = value_of(product), [gather_of(factor, 0) for factor in product.args]
    first, second = gathers
    if not first or not second or not is_supported(rows) or rows.is_complex():
        return
    kept = rows.ndim - len(dims)
    if kept not in (1, 2) or sorted(dim % rows.ndim for dim in dims) != [*range(kept, rows.ndim)]:
        return
    alike = (
        value_of(x).dtype == value_of(node).dtype and same_shape(value_of(x).shape, rows.shape)
        for x in product.args
    )
    if not all(alike) or statically_known_true(math.prod(rows.shape[kept:]) <= _UNROLLED):
        return
    bounds = "wrap" if "wrap" in (first[2], second[2]) else "error"
    dots = emit(graph, dot_rows, *first[:2], *second[:2], bounds, kept == 2)
    while value_of(dots).ndim < value_of(node).ndim:
        dots = emit(graph, aten.unsqueeze.default, dots, -1)
    replace(node, dots)


def fuse(graph: Graph) -> None:
    """Each scatter takes in the gather and the weighting before it; so does the weights' gradient.

    The forward and the backward are still one graph, so the addends are not saved between them.
    """
    for node in list(graph.nodes):
        with graph.inserting_before(node):
            if total := _as_sum(node):
                _rewrite(graph, total)
            elif node.target is aten.sum.dim_IntList:
                _rewrite_dots(graph, node)
    graph.eliminate_dead_code()


def share_plans(graph: Graph) -> None:
    """The scatters of one forward or backward that have the same index get one plan."""
    by_index: dict[Hashable, list[Node]] = defaultdict(list)
    for node in graph.find_nodes(op="call_function", target=add_rows):
        index, _, _, _, axis = cast(Any, node.args[:5])
        by_index[identity(index), str(value_of(node).shape[axis])].append(node)
    for sums in by_index.values():
        if len(sums) > 1:
            # An index that one of them refuses stops the graph anyway.
            bounds = "wrap" if all(node.args[1] == "wrap" for node in sums) else "error"
            with graph.inserting_before(sums[0]):
                token = emit(graph, plan, sums[0].args[0], bounds, sums[0].args[3])
            for node in sums:
                node.update_arg(2, token)
