"""Reading and adding the nodes of a compiler's graph, whose shapes may be symbols."""

import operator
from collections.abc import Hashable, Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from samesum._arrays import Bounds, with_axes
from samesum.torch._overrides.checks import INDEX_TYPES

aten = torch.ops.aten
_RESHAPES = {aten.expand, aten.view, aten.reshape, aten.unsqueeze, aten.alias, aten.permute}


def value_of(node: Node) -> Any:
    """A fake tensor."""
    return node.meta["val"]


def same_shape(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Whether two shapes are, whatever their symbols turn out to be."""
    return len(a) == len(b) and all(map(statically_known_true, map(operator.eq, a, b)))


def _packet(node: object) -> Any:
    return getattr(node.target, "overloadpacket", None) if isinstance(node, Node) else None


def emit(graph: Graph, op: Any, *args: Any) -> Node:
    node = graph.call_function(op, args)
    fakes: Any = torch.fx.node.map_arg(args, value_of)
    with next(x for x in fakes if isinstance(x, Tensor)).fake_mode:  # type: ignore[attr-defined]
        node.meta["val"] = op(*fakes)
    return node


def varying_axes(node: Node) -> list[int]:
    x = value_of(node)
    return [
        axis
        for axis in range(x.ndim)
        if not statically_known_true((x.shape[axis] == 1) | (x.stride(axis) == 0))
    ]


def only_axes(node: Node, kept: Sequence[int]) -> Node:
    for axis in reversed(range(value_of(node).ndim)):
        if axis not in kept:
            node = emit(node.graph, aten.select.int, node, axis, 0)
    return node


def vector_of(index: Node, axis: int = 0) -> Node | None:
    """What an index was expanded from, if it varies along that axis alone."""
    x = value_of(index)
    if varying_axes(index) != [axis] or x.dtype not in INDEX_TYPES:
        return None
    if not all(statically_known_true(n > 0) for n in with_axes(x.shape, axis, 1, ())):
        return None
    while _packet(index) in _RESHAPES:
        before = cast(Node, index.args[0])
        axes = varying_axes(before)
        if len(axes) != 1 or not same_shape([value_of(before).shape[axes[0]]], [x.shape[axis]]):
            break
        index, x, axis = before, value_of(before), axes[0]
    return only_axes(index, [axis])


def one_vector(table: Node, indices: Sequence[Node | None]) -> tuple[int, Node | None]:
    """The axis and the index of ``table[:, index]``."""
    axis, index = len(indices) - 1, indices[-1]
    if index is None or any(indices[:-1]) or value_of(index).ndim != 1:
        return axis, None
    return axis, vector_of(index) if value_of(index).device == value_of(table).device else None


def gather_of(node: Node, axis: int) -> tuple[Node, Node, Bounds] | None:
    """The table and the vector that a node gathers along the axis."""
    args: Any = node.args
    bounds: Bounds = "error"
    if node.target is aten.index.Tensor:
        along, source = one_vector(*args)
        bounds = "error" if node.meta.get("original_aten") is aten.index_select.default else "wrap"
    elif node.target is aten.embedding.default:
        along, source = one_vector(args[0], args[1:2])
    elif node.target is aten.gather.default and value_of(node).ndim:
        along = args[1] % value_of(node).ndim
        source = vector_of(args[2], along)
    else:
        return None
    if source is None or along != axis:
        return None
    shape = with_axes(value_of(args[0]).shape, axis, 1, value_of(source).shape)
    return (args[0], source, bounds) if same_shape(value_of(node).shape, shape) else None


def identity(node: object) -> Hashable:
    """The same for two views that are made in the same way."""
    if _packet(node) in (*_RESHAPES, aten.select, aten.slice):
        return cast(Node, node).target, *map(identity, cast(Node, node).args)
    return tuple(map(identity, node)) if isinstance(node, list | tuple) else node


def replace(old: Node, new: Node) -> None:
    new.meta = old.meta | {"val": value_of(new)}
    new.meta.pop("eager_input_vals", None)  # those of the old arguments
    old.replace_all_uses_with(new)
    old.graph.erase_node(old)
