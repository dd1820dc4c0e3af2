"""What the switches and the "samesum" back end need of Dynamo and Inductor.

Those take seconds to import, so each function imports its own part.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from samesum.torch._private import needed_by

_FEATURE = "samesum.torch's compiler pass"
_HOOKS = ("joint_custom_post_pass", "post_grad_custom_pre_pass")
_DEFAULTS: dict[str, Any] = {"deterministic": True}
if torch.__version__ < "2.12":
    # Triton 3.6 miscompiles an address in a sum that this tiles three ways, and the GPU faults. The
    # gradients of a GATConv's two attention vectors become such a sum once the scatters are ours.
    _DEFAULTS["triton.coalesce_tiling_analysis"] = False

Decompositions = Mapping[Any, Callable[..., Any]]
Pass = Callable[[torch.fx.Graph], None]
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
        def __init__(self, theirs: Any, ours: Pass, key: bytes) -> None:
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


def _chained(theirs: Any, ours: Pass, key: bytes) -> Any:
    from torch._inductor import custom_graph_pass

    if hasattr(custom_graph_pass, "get_custom_graph_passes"):  # a hook takes a list
        return [*custom_graph_pass.get_custom_graph_passes(theirs), _pass_type()(None, ours, key)]
    return _pass_type()(theirs, ours, key)


def compile_by_inductor(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    options: dict[str, Any],
    decompositions: Decompositions,
    passes: tuple[Pass, Pass],
    sources: Sequence[str],
) -> Any:
    """Caches depend on the `sources`. Each pass follows any that the user has set in its place.

    The first sees the forward and the backward as one graph, and the second each of the two.
    """
    patches = _DEFAULTS | options
    with needed_by(_FEATURE):
        from torch._inductor import config
        from torch._inductor.compile_fx import compile_fx
        from torch._inductor.custom_graph_pass import get_hash_for_files

        key = get_hash_for_files(tuple(sources))
        for hook, ours in zip(_HOOKS, passes, strict=True):
            patches[hook] = _chained(options.get(hook, getattr(config, hook)), ours, key)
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


class Mode(NamedTuple):
    """PyTorch's deterministic mode. Compiled code is guarded on both flags."""

    is_on: bool
    only_warns: bool


@contextlib.contextmanager
def between_compilations() -> Iterator[None]:
    """A compilation on another thread would set the mode back to what it found, when it ends."""
    with needed_by(_FEATURE):
        from torch._dynamo.convert_frame import compile_lock
    with compile_lock:
        yield


def current_mode() -> Mode:
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    return Mode(torch.are_deterministic_algorithms_enabled(), only_warns)


def set_mode(mode: Mode) -> None:
    """The public function would also overwrite an option of Inductor's."""
    with needed_by(_FEATURE):
        set_flags = torch._C._set_deterministic_algorithms
    set_flags(mode.is_on, warn_only=mode.only_warns)


def forget_compiled_code() -> None:
    """Each function is compiled again at its next call."""
    with needed_by(_FEATURE):
        from torch._dynamo import reset_code_caches
    reset_code_caches()
