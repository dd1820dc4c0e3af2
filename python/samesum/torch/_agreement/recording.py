"""The digests of all that each operator of a run reads and gives."""

import contextlib
import functools
import os
import random
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from samesum import _core, _recordings, digest
from samesum._recordings import Difference, Entry
from samesum._torch_private import modes
from samesum.torch._agreement.watching import Watcher, leaves, results_of, tensors

_FRAMEWORKS = tuple(os.path.dirname(x.__file__ or "") + os.sep for x in (torch, _recordings))
_INSTALLED = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
_TABLE_ROWS = 256


@functools.cache
def _is_users(file: str, module: str) -> bool | None:
    """None for PyTorch's code and samesum's. What a package generates counts as its own."""
    if "." in module:
        file = getattr(sys.modules.get(module.partition(".")[0]), "__file__", None) or file
    return None if file.startswith(_FRAMEWORKS) else not file.startswith((*_INSTALLED, "<frozen"))


def _location() -> tuple[str | None, str | None]:
    """The user's line, and that of an installed package through which the call came."""
    frame: Any = sys._getframe(3)
    within = None
    while frame:
        file = frame.f_code.co_filename
        if is_users := _is_users(file, frame.f_globals.get("__name__") or ""):
            return f"{file}:{frame.f_lineno}", within
        if is_users is not None and not within:
            within = f"{file}:{frame.f_lineno}"
        frame = frame.f_back
    return within, None


class _Recorder(Watcher):
    """A GPU's digests go into tables there, and stand in the entries as (table, row) meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self.generators: list[tuple[torch.Generator, Tensor]] = []
        self._entries: list[Entry] = []
        self._tables: list[Tensor] = []
        self._free_rows: dict[tuple[int, int], list[Any]] = {}
        self._forwards: dict[int, tuple[str | None, str | None]] = {}
        self._first_node = modes.next_node_number()

    def _digest(self, x: Tensor) -> Any:
        x = x.flatten() if x.ndim >= _core.MAX_RANK else x
        if not x.is_cuda or torch.version.hip:
            return digest(x.cpu())
        if not (free := self._free_rows.setdefault(modes.stream_of(x), [])):
            table = x.new_empty((_TABLE_ROWS, 2), dtype=torch.int64)
            free += [(out, (len(self._tables), row)) for row, out in enumerate(table.unbind())]
            self._tables.append(table)
        out, place = free.pop()
        digest(x, out=out)
        return place

    def pass_over(self) -> None:
        """Autograd has made an operator's node by the time that the operator comes here."""
        node = modes.next_node_number() - 1
        is_new = node >= self._first_node and node not in self._forwards
        if is_new and modes.running_node_number() is None:
            self._forwards[node] = _location()

    def watch(self, op: Any, args: Any, kwargs: dict[str, Any], run: Callable[[], Any]) -> Any:
        self.pass_over()
        written = modes.written_by(op)
        given = list(leaves((args, [x for name, x in kwargs.items() if not written.get(name)])))
        self.generators += [(x, x.get_state()) for x in given if isinstance(x, torch.Generator)]
        scalars = repr([x for x in given if isinstance(x, int | float | complex | str)])
        read = [x for x in tensors(given) if x.untyped_storage() not in self.workspaces]
        inputs = list(map(self._digest, read))
        result = run()
        if outputs := list(map(self._digest, results_of(op, args, kwargs, result))):
            node = modes.running_node_number()
            location = node is not None and self._forwards.get(node)
            where = *(location or _location()), bool(location)
            self._entries.append(Entry(str(op), *where, scalars, inputs, outputs))
        return result

    def entries(self) -> list[Entry]:
        for device in {table.device for table in self._tables}:
            torch.cuda.synchronize(device)
        tables = [table.numpy(force=True).astype(">i8") for table in self._tables]
        for digests in (x for entry in self._entries for x in (entry.inputs, entry.outputs)):
            digests[:] = [
                x if isinstance(x, str) else tables[x[0]][x[1]].data.hex() for x in digests
            ]
        return self._entries


def _setting() -> dict[str, object]:
    """What most often makes two machines differ."""
    gpus = {"gpu": torch.cuda.get_device_name()} if torch.cuda.is_available() else {}
    cpu = {"threads": torch.get_num_threads(), "cpu": torch.backends.cpu.get_cpu_capability()}
    return {"samesum": _core.version, "torch": torch.__version__, **cpu, **gpus}


@contextlib.contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Writes the digests of each operator in the block to a file, for ``samesum diff``.

    It covers this thread and the backwards that it starts. The file appears when the block ends,
    unless that raises.
    """
    with _core.WholeFile(path) as file:
        with (recorder := _Recorder()).on():
            yield
        _recordings.write(file, _setting(), recorder.entries())


def _run(step: Callable[[], object]) -> _Recorder:
    with (recorder := _Recorder()).on():
        for x in leaves([step()]):  # which may have come from kernels that are no operators
            if isinstance(x, Tensor):
                x.detach().clone()
    return recorder


def first_difference(step: Callable[[], object]) -> Difference | None:
    """Calls ``step`` twice, and gives the first operator whose results differ, or else None.

    Both calls start from the same state of the random generators of PyTorch, NumPy and Python.
    ``step`` must see to it that they start from the same weights, gradients and buffers.

    >>> samesum.torch.first_difference(lambda: torch.rand(3).sum()) is None
    True
    >>> table = torch.zeros(3)
    >>> found = samesum.torch.first_difference(lambda: table.add_(1))
    >>> found.operator, found.number, found.inputs_equal
    ('aten.add_.Tensor', 0, False)
    """
    restorers: list[tuple[Callable[[Any], object], Any]] = [
        (random.setstate, random.getstate()),
        (np.random.set_state, np.random.get_state()),  # noqa: NPY002
        (torch.set_rng_state, torch.get_rng_state()),
        (torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()),
    ]
    first = _run(step)
    entries = first.entries()
    for restore, state in [(x.set_state, state) for x, state in first.generators[::-1]] + restorers:
        restore(state)
    if not entries:
        raise ValueError("first_difference: step ran no operator, so nothing was compared")
    return _recordings.first_difference(entries, _run(step).entries())
