"""The options that ``python -m bench`` and ``python -m bench.steps`` share."""

from argparse import ArgumentParser
from pathlib import Path

import samesum


def add_shared(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-d", "--device", help="cpu or cuda:N; by default, the first GPU if there is one")
    add("-o", "--output", type=Path, default=Path("build/bench"), help="by default, build/bench")
    add("--page", type=Path, help="also put a summary into this page, such as docs/performance.md")


def chosen_device(parser: ArgumentParser, given: str | None) -> str:
    devices = [device.name for device in samesum.devices()]
    device = given or ("cuda:0" if "cuda:0" in devices else "cpu")
    if device not in devices or device.startswith("opencl"):
        parser.error(f"--device is the CPU or a CUDA device, of {', '.join(devices)}")
    return device
