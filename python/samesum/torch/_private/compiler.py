"""What the switches and the "samesum" back end need of Dynamo and Inductor.

Those take seconds to import, so each function imports its own part.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from samesum.torch._private import needed_by

_FEATURE = "samesum.torch's compiler pass"

Decompositions = Mapping[Any, Callable[..., Any]]
Compile = Callable[[torch.fx.GraphModule, Sequence[Any], dict[str, Any]], Any]
"""It takes a graph from Dynamo, its example inputs, and Inductor's options."""

# In Inductor's generated code, and then in the graph that it came from.
_ADDS_IN_PLACE = re.compile(r"atomic_add\w*[(<]|out_ptr\d+\[.*\] \+= ")
_SCATTERS_FLOATS = re.compile(
    r'"b?f\d+\[.* = torch\.ops\.\w+\.\w*(index_put|scatter_add|scatter_reduce|zeros_and_scatter)'
)


def options_for(mode: str | None, options: dict[str, Any] | None) -> dict[str, Any]:
    """Inductor's options, from those arguments of `torch.compile`."""
    with needed_by(_FEATURE):
        wrapper: Any = torch._TorchCompileInductorWrapper
    return dict(wrapper(mode, options, None).config)


def inductors_decompositions(*also: Any) -> Decompositions:
    """With PyTorch's own for `also`, which Inductor would lower by itself."""
    with needed_by(_FEATURE):
        from torch._decomp import get_decompositions
        from torch._inductor.decomposition import select_decomp_table
    return {**select_decomp_table(), **get_decompositions(also)}


@functools.cache
def _pass_type() -> Any:
    with needed_by(_FEATURE):
        from torch._inductor.custom_graph_pass import CustomGraphPass

    class Chain(CustomGraphPass):
        def __init__(self, theirs: Any, ours: Callable[[torch.fx.Graph], None], key: bytes) -> None:
            self.theirs, self.ours, self.key = theirs, ours, key

        def __call__(self, graph: torch.fx.Graph) -> None:
            if self.theirs:
                self.theirs(graph)
            self.ours(graph)

        def uuid(self) -> object:
            """None turns Inductor's cache off, as a pass with no key of its own does."""
            theirs = getattr(self.theirs, "uuid", lambda: None)() if self.theirs else ""
            return None if theirs is None else (theirs, self.key)

    return Chain


def compile_by_inductor(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    options: dict[str, Any],
    decompositions: Decompositions,
    graph_pass: Callable[[torch.fx.Graph], None],
    sources: Sequence[str],
) -> Any:
    """`graph_pass` follows the user's, forward and backward. Caches depend on the `sources`."""
    with needed_by(_FEATURE):
        from torch._inductor import config, custom_graph_pass
        from torch._inductor.compile_fx import compile_fx

        hook = "post_grad_custom_pre_pass"
        theirs = options.get(hook, getattr(config, hook))
        key = custom_graph_pass.get_hash_for_files(tuple(sources))
    if hasattr(custom_graph_pass, "get_custom_graph_passes"):  # it takes a list
        passes = [*custom_graph_pass.get_custom_graph_passes(theirs)]
        passes.append(_pass_type()(None, graph_pass, key))
    else:
        passes = _pass_type()(theirs, graph_pass, key)
    patches = {"deterministic": True, **options, hook: passes}
    return compile_fx(module, inputs, config_patches=patches, decompositions=dict(decompositions))


@contextlib.contextmanager
def _replaced_call(kind: Any, around: Callable[[Any], Any]) -> Iterator[None]:
    before = kind.__call__
    kind.__call__ = around(before)
    try:
        yield
    finally:
        kind.__call__ = before


def default_backend_replaced(by: Compile) -> contextlib.AbstractContextManager[None]:
    """On every thread, which Inductor's own options no longer reach."""

    def call(self: Any, module: Any, inputs: Any, config_patches: Any = None) -> Any:
        return by(module, inputs, self.config | (config_patches or {}))

    with needed_by(_FEATURE):
        return _replaced_call(torch._TorchCompileInductorWrapper, lambda _: call)


def compiled_scatters_watched(seen: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    """Calls `seen` before each run of a graph in which Inductor's own code scatters floats."""

    def around(run: Any) -> Any:
        def call(graph: Any, *args: Any, **kwargs: Any) -> Any:
            if not hasattr(graph, "samesum_has_scatters"):
                with needed_by(_FEATURE):
                    code, nodes = graph.source_code, graph.inductor_post_grad_graph_str
                found = _ADDS_IN_PLACE.search(code) and _SCATTERS_FLOATS.search(nodes)
                graph.samesum_has_scatters = bool(found)
            if graph.samesum_has_scatters:
                seen()
            return run(graph, *args, **kwargs)

        return call

    with needed_by(_FEATURE):
        from torch._inductor.output_code import CompiledFxGraph
    return _replaced_call(CompiledFxGraph, around)


def forget_compiled_code() -> None:
    """Each function is compiled again at its next call."""
    with needed_by(_FEATURE):
        from torch._dynamo import reset_code_caches
    reset_code_caches()
