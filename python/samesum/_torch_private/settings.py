"""PyTorch's settings that decide whether it repeats. The switch holds them while it is on."""

import contextlib
import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from samesum._torch_private import needed_by, replaced
from samesum._torch_private.dispatcher import FEATURE, aten

with needed_by(FEATURE):
    _C: Any = torch._C
    _set_mode = _C._set_deterministic_algorithms

_ALERT = re.compile("(.*) does not have a deterministic implementation, but you set")
_UPSAMPLERS = {
    "_upsample_linear_vec": lambda x: "bilinear2d" if x.ndim == 4 else "trilinear3d",
    "upsample_bicubic2d_vec": lambda _: "bicubic2d",
}


def is_mode_strict() -> bool:
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    return torch.are_deterministic_algorithms_enabled() and not only_warns


def refused_by_mode(error: RuntimeError) -> str | None:
    """PyTorch's name for the operator, if that is the error."""
    found = _ALERT.match(str(error))
    return found and found[1]


def _is_our_filter(entry: tuple[Any, ...]) -> bool:
    return getattr(entry[1], "pattern", None) == _ALERT.pattern


def with_mode_lowered(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The mode then only warns, so other threads keep their deterministic kernels."""
    # The warning comes once the outermost operator has returned, so its filter has to stay.
    if not any(map(_is_our_filter, warnings.filters[:1])):
        warnings.filterwarnings("ignore", _ALERT.pattern)
    try:
        _set_mode(True, warn_only=True)
        return function(*args, **kwargs)
    finally:
        _set_mode(True, warn_only=False)


def _drop_our_filter() -> None:
    filters: Any = warnings.filters
    filters[:] = [entry for entry in filters if not _is_our_filter(entry)]


def _ignore(*_: Any, **__: Any) -> None:
    pass


def _hold(stack: contextlib.ExitStack, getter: str, setter: str) -> None:
    """A flag of `torch._C`, at False."""
    stack.callback(getattr(_C, setter), getattr(_C, getter)())
    getattr(_C, setter)(False)
    stack.enter_context(replaced(_C, setter, _ignore))


def _interpolate(kind: Callable[[Tensor], str]) -> Callable[..., Any]:
    return lambda x, *rest: aten(f"upsample_{kind(x)}.vec")(x, *rest)


def _replicate(x: Tensor, padding: Any) -> Any:
    return _C._nn.pad(x, padding, "replicate")


@contextlib.contextmanager
def held() -> Iterator[None]:
    """The strict deterministic mode, with no choices by timing. Changes to either are ignored."""
    with contextlib.ExitStack() as stack:
        with needed_by(FEATURE):
            was_on = torch.are_deterministic_algorithms_enabled()
            only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
            stack.callback(_set_mode, was_on, warn_only=only_warned)
            stack.callback(_drop_our_filter)
            _set_mode(True, warn_only=False)
            # The compiler calls the public one, which would also turn an option of Inductor's on.
            stack.enter_context(replaced(torch, "use_deterministic_algorithms", _ignore))
            stack.enter_context(replaced(_C, "_set_deterministic_algorithms", _ignore))
            # It is for tracing. What is traced then repeats, or else is refused as it runs.
            stack.enter_context(replaced(torch._prims_common, "alert_not_deterministic", _ignore))
            if not was_on:
                filling = torch.utils.deterministic, "fill_uninitialized_memory"
                stack.enter_context(replaced(*filling, False))

            _hold(stack, "_get_cudnn_benchmark", "_set_cudnn_benchmark")
            benchmark = vars(type(torch.backends.cudnn))["benchmark"]
            stack.enter_context(replaced(benchmark, "setter", _ignore))
            if torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
                _hold(stack, "_cuda_tunableop_tuning_is_enabled", "_cuda_tunableop_tuning_enable")

            # The mode would spell these out in dozens of operators, to avoid their backwards.
            decompositions = importlib.import_module("torch._decomp.decompositions")
            for name, kind in _UPSAMPLERS.items():
                stack.enter_context(replaced(decompositions, name, _interpolate(kind)))
            stack.enter_context(replaced(decompositions, "_replication_pad", _replicate))
        yield


def tunes_by_timing() -> bool:
    """TunableOp's environment variables overrule its functions."""
    tunable = torch.cuda.tunable
    is_built: bool = torch.backends.cuda.is_built()  # type: ignore[no-untyped-call]
    return is_built and tunable.is_enabled() and tunable.tuning_is_enabled()
