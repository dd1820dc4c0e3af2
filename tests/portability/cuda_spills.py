"""Reads a CUDA build's log, made with -Xptxas=-v, and reports the kernels that spill registers."""

import re
import sys
from collections import defaultdict

SHOWN = 5
KERNEL = re.compile(
    r"Compiling entry function '_Z(\d+)(\w+)' for '(sm_\w+)'\n.*\n.* (\d+) bytes spill stores"
)


def main():
    spills = defaultdict(list)
    for length, symbol, architecture, stores in KERNEL.findall(sys.stdin.read()):
        spills[architecture].append((int(stores), symbol[: int(length)]))
    if not spills:
        sys.exit("the log names no kernel")
    counts = []
    for architecture, kernels in sorted(spills.items()):
        spilling = sorted((kernel for kernel in kernels if kernel[0]), reverse=True)
        most = ", ".join(f"{name} {size}" for size, name in spilling[:SHOWN])
        print(f"{architecture}: the most bytes spilled are {most or 'none'}")
        counts.append(f"{len(spilling)} of {len(kernels)} on {architecture}")
    print(f"only compiled; kernels that spill: {', '.join(counts)}")


if __name__ == "__main__":
    main()
