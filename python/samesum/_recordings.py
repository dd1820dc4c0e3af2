"""Recordings of a run's operators: their file, and the place where two of them part."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

FORMAT, VERSION = "samesum recording", 1


class Entry(NamedTuple):
    """One call of an operator."""

    operator: str
    location: str | None
    within: str | None
    is_backward: bool
    scalars: str
    inputs: list[Any]
    outputs: list[Any]


@dataclass(frozen=True)
class Difference:
    """Where two runs part: the first operator whose results differ, or that only one run calls."""

    operator: str
    number: int
    """Its place among the run's operators, from 0."""
    location: str | None
    """The caller's ``file:line``; for a backward, that of its forward where known."""
    inputs_equal: bool
    """If so, the operator itself is the cause."""
    text: str

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__  # so that `assert first_difference(step) is None` shows it


def _difference(number: int, ours: Entry | None, theirs: Entry | None) -> Difference:
    entry = ours or theirs
    assert entry
    inputs_equal = False
    if not ours or not theirs:
        cause = f"The {'second' if ours else 'first'} run ends before it."
    elif ours.operator != theirs.operator:
        cause = f"The second run calls {theirs.operator} instead, at {theirs.location}."
    elif inputs_equal := (ours.inputs, ours.scalars) == (theirs.inputs, theirs.scalars):
        cause = "Its inputs are equal and its results differ, so this operator is the cause."
    else:
        cause = "Its inputs differ already, though no operator before it gave other results."
    lines = [f"The runs part at operator {number}, {entry.operator}"]
    lines += [f"  {'in the backward of' if entry.is_backward else 'at'} {entry.location or '?'}"]
    lines += [f"  by way of {entry.within}"] if entry.within else []
    text = "\n".join([*lines, cause])
    return Difference(entry.operator, number, entry.location, inputs_equal, text)


def first_difference(first: Iterable[Entry], second: Iterable[Entry]) -> Difference | None:
    for number, (a, b) in enumerate(itertools.zip_longest(first, second)):
        if not a or not b or (a.operator, a.outputs) != (b.operator, b.outputs):
            return _difference(number, a, b)
    return None


def _ending(lines: Sequence[bytes]) -> dict[str, object]:
    return {"operators": len(lines) - 1, "sha256": hashlib.sha256(b"\n".join(lines)).hexdigest()}


def write(file: BinaryIO, setting: dict[str, object], entries: Iterable[Entry]) -> None:
    header = {"format": FORMAT, "version": VERSION, "setting": setting}
    lines = [json.dumps(x).encode() for x in (header, *map(Entry._asdict, entries))]
    file.writelines(line + b"\n" for line in (*lines, json.dumps(_ending(lines)).encode()))


def parsed(text: bytes) -> dict[str, Any]:
    """A JSON object; an empty one for anything else."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def read(name: str, text: bytes) -> tuple[dict[str, object], list[Entry]]:
    """The setting and the entries. Blank lines and the kind of line end make no difference."""
    lines = [line for line in map(bytes.strip, text.splitlines()) if line]
    header = parsed(lines[0]) if lines else {}
    if header.get("format") != FORMAT:
        raise ValueError(f"{name} is neither a recording nor a JSON report of samesum check")
    if (version := header.get("version")) != VERSION:
        raise ValueError(f"{name} is a recording of version {version!r}, not of version {VERSION}")
    if "sha256" not in (ending := parsed(lines.pop())):
        raise ValueError(f"{name} is damaged: it is cut short, or more follows its end")
    if ending != _ending(lines):
        raise ValueError(f"{name} is damaged: its lines do not match the checksum at its end")
    return header["setting"], [Entry(**parsed(line)) for line in lines[1:]]
