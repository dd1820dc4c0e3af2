"""Two passes over a compiled graph, which make the most of its scatters of rows."""

import operator
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.types import Number

from samesum._call import Bounds
from samesum._plan import with_axes
from samesum.torch._graph_ops import add_rows, plan
from samesum.torch._routing import is_supported
from samesum.torch._takeovers.checks import INDEX_TYPES

aten = torch.ops.aten
_RESHAPES = {aten.expand, aten.view, aten.reshape, aten.unsqueeze, aten.alias, aten.permute}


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


def _value(node: Node) -> Any:
    """A fake tensor."""
    return node.meta["val"]


def _same(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Whether two shapes are, whatever their symbols turn out to be."""
    return len(a) == len(b) and all(map(statically_known_true, map(operator.eq, a, b)))


def _packet(node: object) -> Any:
    return getattr(node.target, "overloadpacket", None) if isinstance(node, Node) else None


def _emit(graph: Graph, op: Any, *args: Any) -> Node:
    node = graph.call_function(op, args)
    fakes: Any = torch.fx.node.map_arg(args, _value)
    with next(x for x in fakes if isinstance(x, Tensor)).fake_mode:  # type: ignore[attr-defined]
        node.meta["val"] = op(*fakes)
    return node


def _varying_axes(node: Node) -> list[int]:
    x = _value(node)
    return [
        axis
        for axis in range(x.ndim)
        if not statically_known_true((x.shape[axis] == 1) | (x.stride(axis) == 0))
    ]


def _only_axes(node: Node, kept: Sequence[int]) -> Node:
    for axis in reversed(range(_value(node).ndim)):
        if axis not in kept:
            node = _emit(node.graph, aten.select.int, node, axis, 0)
    return node


def _vector(index: Node, axis: int = 0) -> Node | None:
    """What an index was expanded from, if it varies along that axis alone."""
    x = _value(index)
    if _varying_axes(index) != [axis] or x.dtype not in INDEX_TYPES:
        return None
    if not all(statically_known_true(n > 0) for n in with_axes(x.shape, axis, 1, ())):
        return None
    while _packet(index) in _RESHAPES:
        before = cast(Node, index.args[0])
        axes = _varying_axes(before)
        if len(axes) != 1 or not _same([_value(before).shape[axes[0]]], [x.shape[axis]]):
            break
        index, x, axis = before, _value(before), axes[0]
    return _only_axes(index, [axis])


def _one_vector(table: Node, indices: Sequence[Node | None]) -> tuple[int, Node | None]:
    """The axis and the index of ``table[:, index]``."""
    axis, index = len(indices) - 1, indices[-1]
    if index is None or any(indices[:-1]) or _value(index).ndim != 1:
        return axis, None
    return axis, _vector(index) if _value(index).device == _value(table).device else None


def _as_sum(node: Node) -> _Sum | None:
    if getattr(node.target, "namespace", None) != "samesum_compiled":
        return None
    name, args = cast(Any, node.target).__name__.partition(".")[0], cast(Any, node.args)
    bounds: Bounds = "error"
    if name in ("index_put", "unsafe_index_put"):
        name, bounds, values, (axis, index) = "index_put", "wrap", args[2], _one_vector(*args[:2])
    elif name == "index_add" and _value(node).ndim and _value(args[2]).ndim == 1:
        axis, index, values = args[1] % _value(node).ndim, _vector(args[2]), args[3]
    elif name == "scatter_add" and _value(node).ndim:
        axis, values = args[1] % _value(node).ndim, args[3]
        is_whole = _same(_value(args[2]).shape, _value(values).shape)
        index = _vector(args[2], axis) if is_whole else None
    else:
        return None
    result, rows, alpha = _value(node), _value(values), node.kwargs.get("alpha", 1)
    if index is None or not isinstance(alpha, int | float) or not result.is_contiguous():
        return None
    is_whole = _same(rows.shape, with_axes(result.shape, axis, 1, _value(index).shape))
    if not is_whole or rows.dtype != result.dtype or not is_supported(result):
        return None
    return _Sum(node, name, axis, index, values, bounds, alpha)


def _take_in_weights(total: _Sum) -> None:
    """If the values are a product, and one factor is the same along each row or head."""
    product, axis = _value(total.values), total.axis
    if total.values.target is not aten.mul.Tensor or product.is_complex():
        return
    factors = [x for x in total.values.args if isinstance(x, Node)]
    if len(factors) < 2 or any(getattr(_value(x), "dtype", 0) != product.dtype for x in factors):
        return
    if _gather_of(factors[1], axis):
        factors.reverse()
    for rows, weights in (factors, factors[::-1]):
        shape, lacking = _value(weights).shape, product.ndim - _value(weights).ndim
        own = [each for each, n in enumerate(shape) if not statically_known_true(n == 1)]
        axes = [each + lacking for each in own]
        if axes not in ([axis], [axis, axis + 1]) or not _same(_value(rows).shape, product.shape):
            continue
        fits = _same([shape[each] for each in own], [product.shape[each] for each in axes])
        # With a factor for each element, only a gather would be saved.
        if fits and (axes[-1] < product.ndim - 1 or _gather_of(rows, axis)):
            total.values, total.weights = rows, _only_axes(weights, own)
            return


def _gather_of(node: Node, axis: int) -> tuple[Node, Node, Bounds] | None:
    """The table and the vector that a node gathers along the axis."""
    args: Any = node.args
    bounds: Bounds = "error"
    if node.target is aten.index.Tensor:
        along, source = _one_vector(*args)
        bounds = "error" if node.meta.get("original_aten") is aten.index_select.default else "wrap"
    elif node.target is aten.embedding.default:
        along, source = _one_vector(args[0], args[1:2])
    elif node.target is aten.gather.default and _value(node).ndim:
        along = args[1] % _value(node).ndim
        source = _vector(args[2], along)
    else:
        return None
    if source is None or along != axis:
        return None
    shape = with_axes(_value(args[0]).shape, axis, 1, _value(source).shape)
    return (args[0], source, bounds) if _same(_value(node).shape, shape) else None


def _extent(graph: Graph, table: Node, axis: int) -> Node | int:
    extent = _value(table).shape[axis]
    return extent if isinstance(extent, int) else _emit(graph, aten.sym_size.int, table, axis)


def _is_zero(node: Node) -> bool:
    return node.target is aten.full.default and repr(node.args[1]) in ("0", "0.0")


def _rewrite(graph: Graph, total: _Sum) -> None:
    table, axis = cast(Node, total.node.args[0]), total.axis
    start = None if _is_zero(table) else table
    size = _extent(graph, table, axis) if start else cast(Any, table.args[0])[axis]
    _take_in_weights(total)
    gathered = _gather_of(total.values, axis) or (total.values, None, total.bounds)
    indexing = total.index, total.bounds, None, size, axis
    new = _emit(
        graph, add_rows, *indexing, start, *gathered, total.weights, total.alpha, total.name
    )
    new.meta = total.node.meta | {"val": _value(new)}
    new.meta.pop("eager_input_vals", None)  # those of the old arguments
    total.node.replace_all_uses_with(new)
    graph.erase_node(total.node)


def fuse(graph: Graph) -> None:
    """Each scatter takes in the gather and the weighting before it.

    The forward and the backward are still one graph, so the addends are not saved between them.
    """
    for node in list(graph.nodes):
        with graph.inserting_before(node):
            if total := _as_sum(node):
                _rewrite(graph, total)
    graph.eliminate_dead_code()


def _identity(node: object) -> Hashable:
    """The same for two views that are made in the same way."""
    if _packet(node) in (*_RESHAPES, aten.select, aten.slice):
        return cast(Node, node).target, *map(_identity, cast(Node, node).args)
    return tuple(map(_identity, node)) if isinstance(node, list | tuple) else node


def share_plans(graph: Graph) -> None:
    """The scatters of one forward or backward that have the same index get one plan."""
    by_index: dict[Hashable, list[Node]] = defaultdict(list)
    for node in graph.find_nodes(op="call_function", target=add_rows):
        index, _, _, _, axis = cast(Any, node.args[:5])
        by_index[_identity(index), str(_value(node).shape[axis])].append(node)
    for sums in by_index.values():
        if len(sums) > 1:
            # An index that one of them refuses stops the graph anyway.
            bounds = "wrap" if all(node.args[1] == "wrap" for node in sums) else "error"
            with graph.inserting_before(sums[0]):
                token = _emit(graph, plan, sums[0].args[0], bounds, sums[0].args[3])
            for node in sums:
                node.update_arg(2, token)
