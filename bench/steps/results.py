"""What has been measured of the steps, and its JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.results import write_json


@dataclass
class Outcome:
    """Of one step in one mode. One that failed has nothing but the reason."""

    failure: str = ""
    seconds: float | None = None
    repeats: bool = False
    peak: int | None = None
    """Bytes, on a GPU."""
    loss: float | None = None
    """This and the rest are of the first run: its last loss, and its operators over all steps."""
    checksum: str = ""
    taken: dict[str, int] = field(default_factory=dict)
    missed: dict[str, int] = field(default_factory=dict)


@dataclass
class Results:
    setting: str
    """The hardware, sizes and versions. Only times from one setting can be compared."""
    hardware: str
    steps: dict[str, dict[str, Outcome]] = field(default_factory=dict)
    """By step and mode."""
    host: dict[str, dict[str, float]] = field(default_factory=dict)
    """Seconds a call of index_add, by case and library."""

    def outcome(self, step: str, mode: str) -> Outcome:
        """An empty one if it has not been run."""
        return self.steps.get(step, {}).get(mode, Outcome())

    def add(self, newer: "Results") -> None:
        if newer.setting != self.setting:
            raise ValueError(f"results on {newer.setting} cannot join those on {self.setting}")
        for step, outcomes in newer.steps.items():
            self.steps.setdefault(step, {}).update(outcomes)
        self.host.update(newer.host)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, asdict(self))


def load(path: Path) -> Results:
    try:
        saved = json.loads(path.read_text())
        for outcomes in saved["steps"].values():
            outcomes.update({mode: Outcome(**x) for mode, x in outcomes.items()})
        return Results(**saved)
    except (KeyError, TypeError, json.JSONDecodeError):
        raise ValueError(f"{path} does not hold results of training steps") from None
