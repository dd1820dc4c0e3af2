"""How each library is given its operands, and the peers that every table shares."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
import torch.utils.deterministic
from torch import Tensor

import samesum

Function: TypeAlias = Callable[..., Any]
HALVES = (torch.float16, torch.bfloat16)


def wait_for_torch(result: Any = None) -> None:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()


@dataclass
class Job:
    """One contender, ready to be called any number of times. Its first result is checked."""

    call: Callable[[], Any]
    wait: Callable[[Any], object] = wait_for_torch
    """Returns once the call that gave this result, and those before it, have finished."""
    mode: Callable[[], AbstractContextManager[Any]] = contextlib.nullcontext
    """The global settings that its calls need."""
    cools_down: bool = False
    """Whether it needs an untimed call after other contenders have had their turns."""
    can_be_captured: bool = True
    expected: Callable[[], Tensor] | None = None
    """Where its result is not that of the other contenders."""
    note: str = ""


Contenders: TypeAlias = dict[str, Callable[[], Job]]
"""Each prepares its job, or raises NotImplementedError if it cannot take the case."""


def as_tensor(array: Any) -> Tensor:
    if isinstance(array, Tensor):
        return array
    if not isinstance(array, np.ndarray | np.generic | bool):
        return torch.utils.dlpack.from_dlpack(array)
    return torch.from_numpy(np.array(array, np.float64))


def as_numpy(tensor: Tensor) -> Any:
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy()
    import ml_dtypes

    return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)


@contextlib.contextmanager
def deterministic_torch() -> Iterator[None]:
    """At its fastest, which is without filling new memory."""
    settings: Any = torch.utils.deterministic
    fills, settings.fill_uninitialized_memory = settings.fill_uninitialized_memory, False
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
        settings.fill_uninitialized_memory = fills


@contextlib.contextmanager
def on_stream(stream: torch.cuda.Stream) -> Iterator[None]:
    """Makes it the current stream of PyTorch, and of CuPy if that is in use."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.cuda.stream(stream))
        if cupy := sys.modules.get("cupy"):
            stack.enter_context(cupy.cuda.ExternalStream(stream.cuda_stream))
        yield


def eager(function: Function, *operands: Any, **options: Any) -> Job:
    return Job(functools.partial(function, *operands, **options))


def deterministic(function: Function, *operands: Tensor) -> Job:
    return Job(functools.partial(function, *operands), mode=deterministic_torch)


def compiled(function: Function, *operands: Tensor) -> Job:
    return eager(torch.compile(function, fullgraph=True, dynamic=False), *operands)


def with_numpy(function: Function, *operands: Tensor) -> Job:
    return eager(function, np, *map(as_numpy, operands))


def with_scipy(function: Function, *operands: Tensor) -> Job:
    if any(x.dtype in HALVES for x in operands):
        raise NotImplementedError("SciPy has no half types")
    return eager(function, *map(as_numpy, operands))


def with_cupy(function: Function, *operands: Tensor) -> Job:
    import cupy

    return eager(function, cupy, *map(cupy.from_dlpack, operands))


def with_jax(function: Function, *operands: Tensor, in_place: bool = False) -> Job:
    """Under jit. In place, each call is donated the last one's result."""
    import jax

    if not all(x.is_contiguous() and x.data_ptr() % 16 == 0 for x in operands):
        raise NotImplementedError("JAX's arrays are dense and aligned")
    wide = functools.partial(jax.enable_x64, True)
    wait_for_torch()  # JAX has a stream of its own
    with wide():
        first, *rest = map(jax.dlpack.from_dlpack, operands)
        first = first.copy() if in_place else first  # borrowed memory cannot be donated
        jitted = jax.jit(functools.partial(function, jax.numpy), donate_argnums=(0,) * in_place)
        executable = jitted.lower(first, *rest).compile()

    def call() -> Any:
        nonlocal first
        result = executable(first, *rest)
        first = result if in_place else first
        return result

    return Job(call, jax.block_until_ready, wide, can_be_captured=False)


def peers(
    operands: tuple[Tensor, ...],
    in_torch: dict[str, Function],
    in_arrays: Function,
    in_jax: Function | None = None,
    in_scipy: Function | None = None,
    in_place: bool = False,
) -> Contenders:
    """One operation in every library that runs on the operands' device.

    The first of `in_torch` is also compiled. `in_arrays` serves NumPy and CuPy, and JAX unless that
    has a function of its own. Those functions take the library's module first.
    """
    bind = functools.partial
    found: Contenders = {name: bind(eager, way, *operands) for name, way in in_torch.items()}
    if operands[0].is_cuda:
        found["torch.compile"] = bind(compiled, next(iter(in_torch.values())), *operands)
        found["JAX"] = bind(with_jax, in_jax or in_arrays, *operands, in_place=in_place)
        found["CuPy"] = bind(with_cupy, in_arrays, *operands)
    else:
        found["NumPy"] = bind(with_numpy, in_arrays, *operands)
        if in_scipy:
            found["SciPy"] = bind(with_scipy, in_scipy, *operands)
    return found


def scatter_forms(prepare: Callable[..., Job], index: Tensor, size: int) -> Contenders:
    """samesum's forms of a scattered sum, given `prepare(index or plan, **options)`."""
    return {
        "samesum": lambda: prepare(index),
        "samesum planned": lambda: prepare(samesum.Plan(index, size)),
        "samesum unordered": lambda: prepare(index, ordered=False),
        "samesum exact": lambda: prepare(index, exact=True),
    }


def selection_matrix(index: Tensor, weights: Tensor, rows: int) -> Any:
    """CSR, with weights[i] at (index[i], i). It is PyTorch's on a GPU, and SciPy's on a CPU."""
    keys, order = index.int().sort(stable=True)
    starts = torch.searchsorted(keys, torch.arange(rows + 1).to(keys), out_int32=True)
    parts, shape = (starts, order.int(), weights[order]), (rows, len(index))
    if not index.is_cuda:
        import scipy.sparse

        return with_scipy(lambda *x: scipy.sparse.csr_array(x[::-1], shape), *parts).call()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(*parts, shape, check_invariants=False)
