"""Sums the same entries in other orders and splits, on every device, and gets one digest.

The sum rule's bits follow the order of the entries. Exact sums follow the entries alone.

    python examples/exact_sums.py
"""

import argparse
import hashlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import samesum

Index: TypeAlias = NDArray[np.int64]
Values: TypeAlias = NDArray[np.float32]

ROWS, WIDTH = 1000, 8


def digest(table: Values) -> str:
    return hashlib.sha256(table.astype("<f4").tobytes()).hexdigest()[:16]


def accumulated(index: Index, values: Values, batches: int, device: str) -> samesum.Accumulator:
    total = samesum.Accumulator.like(np.empty((ROWS, WIDTH), np.float32))
    for batch in np.array_split(np.arange(len(index)), batches):
        total.add(index[batch], values[batch], device=device)
    return total


def exact_tables(index: Index, values: Values, device: str) -> Iterator[tuple[str, Values]]:
    yield "as given", samesum.scatter_sum(values, index, ROWS, exact=True, device=device)

    order = np.random.default_rng().permutation(len(index))  # another at every run
    index, values = index[order], values[order]
    yield "shuffled", samesum.scatter_sum(values, index, ROWS, exact=True, device=device)
    yield "in 7 batches", accumulated(index, values, 7, device).result(device=device)

    first, second, third = (accumulated(index[k::3], values[k::3], 2, device) for k in range(3))
    first.limbs += second.limbs  # as any all-reduce of integers would
    with tempfile.TemporaryDirectory() as folder:
        third.save(Path(folder, "third"))
        first.merge(samesum.Accumulator.load(Path(folder, "third")), device=device)
    yield "by 3 workers", first.result(device=device)


def main() -> int:
    parser = argparse.ArgumentParser(description="One digest in any order, split and device.")
    parser.add_argument("--entries", type=int, default=1_000_000)
    entries = parser.parse_args().entries
    if entries < 0:
        parser.error("--entries is negative")
    rng = np.random.default_rng(0)
    index = rng.zipf(1.2, entries) % ROWS
    sizes = 2.0 ** rng.integers(-20, 20, (entries, WIDTH))
    values = (rng.normal(size=sizes.shape) * sizes).astype(np.float32)

    for way, step in ("as given", 1), ("reversed", -1):
        table = samesum.scatter_sum(values[::step], index[::step], ROWS)
        print(f"{'cpu':10} sum rule  {way:14} {digest(table)}")
    digests = set()
    for device in map(str, samesum.devices()):
        try:
            for way, table in exact_tables(index, values, device):
                digests.add(digest(table))
                print(f"{device:10} exact     {way:14} {digest(table)}")
        except NotImplementedError as refusal:  # such as a device that flushes subnormals
            print(f"{device:10} is left out: {refusal}")
    print("The exact sums have one digest." if len(digests) == 1 else "The exact sums DIFFER.")
    return 0 if len(digests) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
