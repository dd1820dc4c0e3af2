"""The binding, whose source is python/binding."""

import enum
import os
from collections.abc import Callable
from typing import Any, BinaryIO, TypeAlias, TypeVar

from samesum._arrays import Library, Shape

_T = TypeVar("_T")

version: str
DTYPES: list[str]
MAX_RANK: int
ACCUMULATOR_VERSION: int

FILL_OUTPUTS: int
STOP_DEVICE: int
ALWAYS_ORDERED: int
ALWAYS_EXACT: int

def operation(declaration: _T, /) -> _T:
    """The binding's operation of that name, with this signature and docstring."""

def with_rules(rules: int, function: Callable[..., _T], /, *args: Any, **kwargs: Any) -> _T:
    """Calls it. This thread's operations meanwhile follow the rules: any of the four above."""

DISPATCHER: int
KERNEL: int
RECORDED: int

def route_for(arguments: tuple[Any, ...], tensors: int, is_list: bool, /) -> int:
    """One of those three, for an operator of `samesum.torch`. `tensors` has a bit for each."""

def in_modes(modes: tuple[bool, bool], function: Callable[..., _T], /, *args: object) -> _T:
    """Calls it with autograd's reverse and forward modes on or off."""

def place_of(*operands: object) -> tuple[Library, int]:
    """That of the first array, row-sparse array or plan; NumPy's if there is none."""

def device_names() -> list[str]: ...
def queue_of(ordinal: int, /) -> Any: ...
def full_device_name(name: str, /) -> str: ...
def fail_at_exit() -> None: ...
def trim_xla() -> None: ...
def xla_handlers() -> dict[tuple[str, str], Any]: ...

class Status(enum.IntEnum):
    """C's, which its exceptions carry as `status`. The package asks for these."""

    OVERLAP = ...
    TOO_LARGE = ...

class WholeFile:
    """As ``open(path, "wb")``, but a regular file appears whole or not at all."""

    def __init__(self, path: str | os.PathLike[str], /) -> None: ...
    def __enter__(self) -> BinaryIO: ...
    def __exit__(self, *error: object) -> None: ...

class DefaultFloatMode:
    """This thread rounds to nearest and keeps subnormals. PyTorch's pool keeps its own modes."""

    def __enter__(self) -> None: ...
    def __exit__(self, *error: object) -> None: ...

class Device:
    description: str
    memory: int
    lacks: int
    is_gpu: bool

class Context:
    def take_errors(self) -> list[Exception]: ...
    def trim(self) -> None: ...

gpu_contexts: dict[tuple[int, Library, int], Context]
errors_of_closed_queues: list[Exception]

def host_contexts() -> dict[str, Context]: ...
def describe(name: str, /) -> Device: ...
def open_gpu(array_type: type, ordinal: int, /) -> None: ...

class Plan:
    shape: Shape
    index_shape: Shape
    device: str

stand_ins: dict[int, Plan]
"""The plans that calls run on, by the `id` of the living tensor that stands in for each."""

_Operation: TypeAlias = Callable[..., Any]
"""It takes by position the arguments that python/binding/operations lists for it."""

operators: Any
"""The kernels of ``torch.ops.samesum``, by their names."""
aten: Any
"""A few of ATen's scatters, by their names. Each gives None for a call that it does not take."""

accumulator_layout: _Operation
accumulator_parts: _Operation
accumulator_add: _Operation
accumulator_merge: _Operation
accumulator_carry: _Operation
accumulator_result: _Operation
accumulator_save: _Operation
accumulator_load: _Operation
accumulator_describe: _Operation
reduce_rows: _Operation
reduce_elements: _Operation
maxima: _Operation
minima: _Operation
sampled_input_gradient: _Operation
sampled_grid_gradient: _Operation
pool: _Operation
rows_of_bags: _Operation
plan: _Operation
plan_from_offsets: _Operation
plan_rebuild: _Operation
plan_keys: _Operation
wait: _Operation
stored_rows: _Operation
row_sparse_parts: _Operation
check_sketch: _Operation
compare: _Operation
read_opencl: _Operation
