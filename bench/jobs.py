"""A problem, and the ways in which a library is given its operands."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch
from torch import Tensor

from bench import libraries
from bench.libraries import Library

Function: TypeAlias = Callable[..., Any]


class Unsupported(Exception):
    """The library has no way to do this."""


@dataclass
class Job:
    """One contender, ready to be called any number of times. The first result is checked."""

    call: Callable[[], Any]
    library: Library
    warm_up: Callable[[], Any] = lambda: None
    """Comes before the first call, and leaves the operands as they were."""


@dataclass
class Problem:
    """One operation on one case's data."""

    operation: str
    bytes: int
    """Of the floor."""
    addends: int
    """Of the longest sum, which decides how large a correct result's error can be."""
    error: Callable[[Any, Library], float]
    """Of a job's result against float64."""
    contenders: dict[str, Callable[[], Job]]
    own_bytes: dict[str, int] = field(default_factory=dict)
    """Of the contenders that have another floor."""
    own_errors: dict[str, Callable[[Any, Library], float]] = field(default_factory=dict)
    """Of those that have another result."""


def _relative_error(found: Tensor, exact: Tensor) -> float:
    if found.shape != exact.shape:
        raise ValueError(f"the result has shape {tuple(found.shape)}, not {tuple(exact.shape)}")
    return float((found - exact).norm() / exact.norm())


def error_against(exact: Callable[[], Tensor]) -> Callable[[Any, Library], float]:
    """The exact result takes the most memory, so it is computed when it is first needed."""
    exact = functools.cache(exact)
    return lambda result, library: _relative_error(library.tensor(result), exact())


def eager(function: Function, first: Tensor, *rest: Any) -> Job:
    """For PyTorch, and for samesum on its tensors."""
    library = libraries.TORCH_ON_GPU if first.is_cuda else libraries.HOST
    return Job(functools.partial(function, first, *rest), library)


def compiled(function: Function, *operands: Tensor) -> Job:
    torch.compiler.reset()  # or it would give up on a function after a few shapes
    function = torch.compile(function, fullgraph=True, dynamic=False)
    job = eager(function, *operands)
    job.warm_up = lambda: function(*map(torch.clone, operands))  # tries kernels, with scratch
    return job


def with_numpy(function: Function, *operands: Tensor) -> Job:
    return Job(functools.partial(function, *map(libraries.to_numpy, operands)), libraries.HOST)


def with_scipy(function: Function, *operands: Tensor) -> Job:
    if any(x.dtype in (torch.float16, torch.bfloat16) for x in operands):
        raise Unsupported("no half types")
    return with_numpy(function, *operands)


def with_cupy(function: Function, *operands: Tensor) -> Job:
    """`function` takes the module first."""
    cupy = libraries.cupy()
    return Job(functools.partial(function, cupy, *map(cupy.from_dlpack, operands)), libraries.CUPY)


def with_cupy_scatter(function: Function, *operands: Tensor) -> Job:
    if any(x.dtype == torch.bfloat16 for x in operands):
        raise Unsupported("cupy.add.at has no bfloat16")
    return with_cupy(function, *operands)


def with_jax(function: Function, *operands: Tensor, in_place: bool = False) -> Job:
    """`function` takes jax.numpy first. In place, it is donated its last result."""
    jax = libraries.jax()
    first, *rest = map(jax.dlpack.from_dlpack, operands)
    if in_place:
        first = first.copy()  # borrowed memory cannot be donated
    jitted = jax.jit(functools.partial(function, jax.numpy), donate_argnums=(0,) * in_place)
    executable = jitted.lower(first, *rest).compile()

    def call() -> Any:
        nonlocal first
        result = executable(first, *rest)
        first = result if in_place else first
        return result

    return Job(call, libraries.Jax(executable))
