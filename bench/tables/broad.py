"""The ordinary calls of every operation, large and small, in many dtypes and layouts.

The group `own` holds the calls whose measure is another call of samesum's, and not a peer.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

import samesum
from bench.cases import Case
from bench.libraries import Contenders, Job, as_numpy, as_tensor, with_jax
from bench.ordinary import CALLS, Data, Way
from bench.runner import Problem

ELEMENTS = {"large": 10_000_000, "small": 1000}
SMALL_VARIANTS = 3
"""The first few of each call are also timed on small data."""
OWN = {
    "Accumulator.add": "f32 1, f64 1, f64 1 few, f32 32",
    "Accumulator.result": "f32 1, f64 1, f32 1 many",
    "jax.segment_sum": "f32 1, f64 1 many, f32 32",
    "jax.segment_max": "f32 1, f32 32",
}


def cases(scale: float) -> list[Case]:
    def listed(group: str, name: str, variants: str, elements: float) -> list[Case]:
        chosen = variants.split(", ")[: SMALL_VARIANTS if group == "small" else None]
        return [Case("broad", f"{name}: {each}", group, n=int(elements)) for each in chosen]

    large = ELEMENTS["large"] * scale
    sizes = {"large": large, "small": min(ELEMENTS["small"], large)}
    lists = [
        listed(x, name, call.variants, sizes[x]) for x in sizes for name, call in CALLS.items()
    ]
    lists += [listed("own", name, variants, large) for name, variants in OWN.items()]
    return [case for each in lists for case in each]


def _read(result: Any) -> Tensor:
    if isinstance(result, samesum.Accumulator):
        result = result.result()
    result = result[0] if isinstance(result, tuple) else result
    result = result.to_dense() if hasattr(result, "to_dense") else result
    result = result.toarray()[0] if hasattr(result, "toarray") else result
    if isinstance(result, np.ndarray) and result.dtype.kind == "c":
        result = torch.from_numpy(result)
    found = as_tensor(result).clone()  # it may be an operand, which is about to be reset
    return torch.view_as_real(found) if found.is_complex() else found


def _widened(x: Tensor) -> Tensor:
    is_rounded = x.is_floating_point() or x.is_complex()
    return x.to(torch.promote_types(x.dtype, torch.float64), copy=True) if is_rounded else x.clone()


def _job(way: Way, data: Data, convert: Callable[[Tensor], Any]) -> Callable[[], Job]:
    def prepare() -> Job:
        x = data.converted(convert)
        if way(x) is NotImplemented:
            raise NotImplementedError("it does not take these operands")
        _reset(data)
        return Job(functools.partial(way, x))

    return prepare


def _reset(data: Data) -> None:
    """Of the two operands that calls change."""
    for changed, original in (("target", "table"), ("others", "values")):
        if changed in vars(data):
            getattr(data, changed).copy_(getattr(data, original))


def _beside_peers(name: str, data: Data) -> tuple[Contenders, Way]:
    call, same = CALLS[name], torch.as_tensor
    on_gpu = data.device.type == "cuda"
    ours = same if on_gpu or call.library == "torch" else as_numpy
    found = {"samesum": _job(call.ours, data, ours), "torch": _job(call.in_torch, data, same)}
    if ours is as_numpy and data.n * data.width <= ELEMENTS["small"]:
        found["samesum PyTorch"] = _job(call.ours, data, same)
    if (way := call.in_arrays) and data.dtype != torch.bfloat16:
        library = "CuPy" if on_gpu else "NumPy"
        module = functools.cache(functools.partial(importlib.import_module, library.lower()))
        convert = (lambda x: module().from_dlpack(x)) if on_gpu else as_numpy
        found[library] = _job(lambda x: way(module(), x), data, convert)
    if not on_gpu and data.dtype in (torch.float32, torch.float64):
        found |= {peer: _job(other, data, as_numpy) for peer, other in call.others.items()}
    return found, call.in_torch


def _added(x: Any) -> Any:
    x.empty_total.add(x.index, x.values)
    return x.empty_total


def _beside_ourselves(name: str, data: Data) -> tuple[Contenders, Way]:
    same = torch.as_tensor
    direct = CALLS["scatter_max" if name.endswith("max") else "scatter_sum"]
    x, exact = data.converted(same), CALLS["scatter_sum, exact"].ours

    def in_jax(_: Any, values: Any, index: Any) -> Any:
        function = getattr(importlib.import_module("samesum.jax"), name.removeprefix("jax."))
        return function(values, index, data.rows)

    def read_limbs() -> Job:
        limbs = x.total.limbs
        return Job(limbs.sum, expected=lambda: limbs.sum().double())

    found: Contenders
    if name == "Accumulator.add":
        found = {"samesum": lambda: Job(lambda: _added(x)), "exact call": _job(exact, data, same)}
    elif name == "Accumulator.result":
        found = {"samesum": lambda: Job(x.total.result), "reading the limbs": read_limbs}
    else:
        in_jit = functools.partial(with_jax, in_jax, data.values, data.index)
        found = {"samesum": in_jit, "direct call": _job(direct.ours, data, same)}
    return found, direct.in_torch


def problems(case: Case) -> list[Problem]:
    name, variant = case.case.split(": ")
    # A peer's maxima start from a table of zeros.
    data = Data(variant + " positive" * ("max" in name), case.n)
    contenders, reference = (_beside_ourselves if name in OWN else _beside_peers)(name, data)

    def expected() -> Tensor:
        _reset(data)
        return _read(reference(data.converted(_widened))).double()

    dtype = data.dtype.to_real() if data.dtype.to_real().is_floating_point else torch.float64
    return [Problem("broad", contenders, expected, dtype, data.n, read=_read)]
