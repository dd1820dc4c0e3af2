"""`torch.compile` with its scatters on samesum.

While the graph is traced, each scatter becomes its twin: an operator with the same arguments that
runs the override. Inductor can then neither rewrite it nor make atomics of it. `_fusion` follows.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from samesum._torch_private import compiler, dispatcher
from samesum.torch._compiler.fusion import fuse, share_plans
from samesum.torch._compiler.graph_operators import TWINS
from samesum.torch._overrides.dense import MASK_TYPES

_SOURCES = [str(path) for path in sorted(Path(__file__).parent.rglob("*.py"))]


def _is_one_mask(indices: object) -> bool:
    """An index with no repeats, whose length only a wait would tell."""
    given = [x for x in indices if isinstance(x, Tensor)] if isinstance(indices, Sequence) else []
    return len(given) == 1 and given[0].dtype in MASK_TYPES


def _traced(op: Any, otherwise: Callable[..., Any] | None, *args: Any, **kwargs: Any) -> Any:
    override, twin = TWINS[op]
    if override.summed(*args, **kwargs) is not None and not _is_one_mask(args[1]):
        return twin(*args, **kwargs)
    return otherwise(*args, **kwargs) if otherwise else NotImplemented


def compile_graph(
    module: torch.fx.GraphModule, inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    table = compiler.inductors_decompositions(
        dispatcher.aten("_unsafe_masked_index_put_accumulate")
    )
    ours: compiler.Decompositions = {
        op: functools.partial(_traced, op, table.get(op)) for op in TWINS
    }
    decompositions, passes = {**table, **ours}, (fuse, share_plans)
    return compiler.compile_by_inductor(module, inputs, options, decompositions, passes, _SOURCES)


def backend(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """``torch.compile(backend="samesum")``, which finds it by the package's entry point."""
    return compile_graph(module, inputs, compiler.options_for(mode, options))
