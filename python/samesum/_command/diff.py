"""``samesum diff``: two recordings, or two JSON reports of ``samesum check``."""

import codecs
from pathlib import Path
from typing import Any

from samesum import _recordings

_FAILURES = frozenset({"differs", "crashed", "hung"})


def _of_recordings(names: list[str], texts: list[bytes]) -> tuple[bool, str]:
    (ours, first), (theirs, second) = map(_recordings.read, names, texts)
    if not first and not second:
        raise ValueError("neither recording holds an operator, so nothing was compared")
    if not (found := _recordings.first_difference(first, second)):
        return False, f"identical: {len(first):,} operators"
    lines = [str(found)]
    if len(first) != len(second):
        lines.append(f"The runs have {len(first):,} and {len(second):,} operators.")
    lines += [f"{k}: {x} against {theirs.get(k)}" for k, x in ours.items() if x != theirs.get(k)]
    return True, "\n".join(lines)


def _results_of(name: str, report: dict[str, Any]) -> dict[str, dict[str, str]]:
    """By operation, dtype and number of cases: each device's digest, or how it failed."""
    found: dict[str, dict[str, str]] = {}
    try:
        for device in report["devices"]:
            for x in device["results"]:
                if result := x["verdict"] if x["verdict"] in _FAILURES else x["digest"]:
                    kind = f"{x['operation']} {x['dtype']}, {x['cases']} cases"
                    found.setdefault(kind, {})[f"{name} {device['name']}"] = result
    except (KeyError, TypeError) as error:
        raise ValueError(f"{name} is a damaged report of samesum check: {error!r}") from error
    return found


def _of_reports(names: list[str], reports: list[dict[str, Any]]) -> tuple[bool, str]:
    for option in ("seed", "scales", "dtype"):
        if (ours := reports[0].get(option)) != (theirs := reports[1].get(option)):
            raise ValueError(f"the checks ran other cases: {option} is {ours} and {theirs}")
    first, second = map(_results_of, names, reports)
    lines = []
    for kind in first | second:
        results = first.get(kind, {}) | second.get(kind, {})
        if len(seen := set(results.values())) > 1 or seen & _FAILURES:
            lines.append(f"{kind}: " + ", ".join(map(" ".join, results.items())))
    if not (shared := len(first.keys() & second.keys())) and not lines:
        raise ValueError("the reports share no cases, so nothing was compared")
    counts = f"{shared} digests are in both reports, and {len(first | second) - shared} in one"
    return bool(lines), "\n".join([*lines, f"{'different' if lines else 'identical'}: {counts}"])


def diff(*names: str) -> tuple[bool, str]:
    """Whether the files differ, and what to print."""
    texts = [Path(name).read_bytes().removeprefix(codecs.BOM_UTF8) for name in names]
    reports = [report for report in map(_recordings.parsed, texts) if "devices" in report]
    if len(reports) == len(names):
        return _of_reports(list(names), reports)
    if reports:
        raise ValueError("only one of the files is a whole JSON report of samesum check")
    return _of_recordings(list(names), texts)
