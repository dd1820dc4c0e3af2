"""What the switch has been asked for, and its accounts of the operators that it meets."""

import warnings
from collections import Counter
from dataclasses import dataclass, field

from samesum._core import ALWAYS_EXACT, ALWAYS_ORDERED


@dataclass
class Coverage:
    """What a block or an `enable` has met so far, on any thread."""

    taken: Counter[str] = field(default_factory=Counter)
    """How often each operator ran on samesum."""
    missed: Counter[str] = field(default_factory=Counter)
    """How often each was let through though it may not repeat, by ``"operator: reason"``."""

    def __str__(self) -> str:
        lines = [f"on samesum  {count:>7,}  {name}" for name, count in sorted(self.taken.items())]
        lines += [f"on PyTorch  {count:>7,}  {why}" for why, count in sorted(self.missed.items())]
        return "\n".join(lines) or "no scatters"


@dataclass(eq=False)
class Request:
    """One block, or one `enable`."""

    is_strict: bool
    is_exact: bool
    allowed: frozenset[str]
    coverage: Coverage = field(default_factory=Coverage)


class _Switches:
    """The requests that are open, and what they come to together."""

    def __init__(self) -> None:
        self.set(())

    def set(self, requests: tuple[Request, ...]) -> None:
        self.is_strict = any(each.is_strict for each in requests)
        self.is_exact = any(each.is_exact for each in requests)
        self.allowed = frozenset().union(*(each.allowed for each in requests))
        self.rules = (ALWAYS_ORDERED | self.is_exact * ALWAYS_EXACT) if requests else 0
        """For `with_rules`, around samesum's sums."""
        self.open = requests


switches = _Switches()


def count_taken(name: str) -> None:
    for request in switches.open:
        request.coverage.taken[name] += 1


def let_through(name: str, reason: str) -> None:
    """Comes before an operator that may not repeat, and raises unless it may run all the same."""
    accounts = [request.coverage.missed for request in switches.open]
    if accounts and name not in switches.allowed:
        problem = f"{name} may not repeat: {reason}"
        if switches.is_strict:
            raise NotImplementedError(
                f"{problem}. To run it all the same, give samesum.torch.enable or reproducible "
                f"allow=[{name!r}], or strict=False for any operator."
            )
        if not any(key.startswith(f"{name}: ") for missed in accounts for key in list(missed)):
            warnings.warn(problem, stacklevel=2)
    for missed in accounts:
        missed[f"{name}: {reason}"] += 1
