"""What a table has measured, and its JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from bench.contenders import is_peer, is_samesum


@dataclass
class Entry:
    """One contender's outcome. Only a result that is right is timed."""

    verdict: Literal["timed", "wrong", "failed", "unsupported"]
    reason: str = ""
    seconds: float | None = None
    spread: float | None = None
    floor: float | None = None
    """Seconds."""
    scratch: int | None = None
    """Bytes."""
    error: float | None = None


@dataclass
class Contest:
    """One operation on one case."""

    operation: str
    case: str
    group: str
    entries: dict[str, Entry] = field(default_factory=dict)

    def seconds(self, name: str) -> float | None:
        return self.entries[name].seconds if name in self.entries else None

    def floor(self, name: str) -> float | None:
        return self.entries[name].floor if name in self.entries else None

    def best_peer(self) -> str:
        """Empty if none was timed."""
        times = {name: x.seconds for name, x in self.entries.items() if x.seconds and is_peer(name)}
        return min(times, key=times.__getitem__, default="")


@dataclass
class Table:
    name: str
    command: str
    on_gpu: bool
    hardware: str
    versions: dict[str, str]
    scale: float
    bytes_per_second: float
    contests: list[Contest] = field(default_factory=list)

    @property
    def is_listed(self) -> bool:
        """Whether it sets samesum beside its peers on the cases of ``samesum bench``."""
        return self.name not in ("sweep", "opencl")

    def samesum_failed(self) -> bool:
        return any(
            is_samesum(name) and entry.verdict in ("wrong", "failed")
            for contest in self.contests
            for name, entry in contest.entries.items()
        )

    def save(self, folder: Path) -> None:
        write_json(folder / f"{self.name}.json", asdict(self))


def describe(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"


def write_json(path: Path, content: object) -> None:
    """An interrupted run leaves the last whole file."""
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")
    partial.replace(path)


def load(path: Path) -> Table:
    table = json.loads(path.read_text())
    for contest in table["contests"]:
        contest["entries"] = {name: Entry(**x) for name, x in contest["entries"].items()}
    return Table(**table | {"contests": [Contest(**contest) for contest in table["contests"]]})
