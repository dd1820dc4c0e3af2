"""What the switch and the "samesum" back end need of Dynamo and Inductor.

Those take seconds to import, so each function imports its own part.
"""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from samesum._torch_private import needed_by, replaced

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


def _without_split_scans() -> contextlib.AbstractContextManager[None]:
    """Their order depends on timing, and an older Inductor uses them in the deterministic mode."""
    if torch.__version__ >= "2.15":
        return contextlib.nullcontext()
    with needed_by(_FEATURE):
        from torch._inductor.ir import Scan
    create = Scan.create

    def unless_of_floats(*args: Any, **kwargs: Any) -> Any:
        dtypes = kwargs.get("dtypes", ())
        if (
            len(dtypes) == 1
            and dtypes[0].is_floating_point
            and "can_fallback_to_aten" not in kwargs
        ):
            return [None]  # PyTorch's own kernel then runs
        return create(*args, **kwargs)

    return replaced(Scan, "create", unless_of_floats)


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
        from torch._inductor.compile_fx import compile_fx, compile_fx_inner
        from torch._inductor.custom_graph_pass import get_hash_for_files

        key = get_hash_for_files(tuple(sources))
        for hook, ours in zip(_HOOKS, passes, strict=True):
            patches[hook] = _chained(options.get(hook, getattr(config, hook)), ours, key)

    def compile_traced(*args: Any, get_decomp_fn: object = None, **kwargs: Any) -> Any:
        """The table has done its work by now, and would keep the graph out of the disk cache."""
        with _without_split_scans():
            return compile_fx_inner(*args, **kwargs)

    return compile_fx(module, inputs, compile_traced, patches, dict(decompositions))


def around_default_backend(choose: Callable[[], Compile | None]) -> None:
    """From now on, on every thread, what `choose` gives compiles in Inductor's place."""
    with needed_by(_FEATURE):
        kind: Any = torch._TorchCompileInductorWrapper
    stock = kind.__call__

    def call(self: Any, module: Any, inputs: Any, **kwargs: Any) -> Any:
        if ours := choose():
            return ours(module, inputs, self.config | (kwargs.get("config_patches") or {}))
        return stock(self, module, inputs, **kwargs)

    kind.__call__ = call


def compiled_scatters_watched(seen: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    """Calls `seen` before each run of a graph in which Inductor's own code scatters floats."""

    with needed_by(_FEATURE):
        from torch._inductor.output_code import CompiledFxGraph
    run = CompiledFxGraph.__call__

    def call(graph: Any, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(graph, "samesum_has_scatters"):
            with needed_by(_FEATURE):
                code, nodes = graph.source_code, graph.inductor_post_grad_graph_str
            found = _ADDS_IN_PLACE.search(code) and _SCATTERS_FLOATS.search(nodes)
            graph.samesum_has_scatters = bool(found)
        if graph.samesum_has_scatters:
            seen()
        return run(graph, *args, **kwargs)

    return replaced(CompiledFxGraph, "__call__", call)


def compile_lock() -> Any:
    """A compilation on another thread would set the mode back to what it found, when it ends."""
    with needed_by(_FEATURE):
        from torch._dynamo.convert_frame import compile_lock
    return compile_lock


def free_compile_lock() -> None:
    """In a forked child, which lacks the thread that may have held it."""
    if "torch._dynamo.convert_frame" in sys.modules and not compile_lock()._is_owned():
        compile_lock()._at_fork_reinit()


def forget_compiled_code() -> None:
    """Each function is compiled again at its next call."""
    with needed_by(_FEATURE):
        from torch._dynamo import reset_code_caches
    reset_code_caches()
