"""``python -m bench``: the command line."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

import samesum
from bench import report, tables
from bench.results import Results

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "docs/performance.md", ROOT / "README.md", ROOT / "bench/README.md")
RECORDED = ROOT / "bench/results"
JOBS = min(len(os.sched_getaffinity(0)) // 2, 8)  # each holds a case in the GPU's memory


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench",
        description="Times samesum beside its peers, saves the results as CSV after every case, "
        "and prints them. Exits with 1 if samesum itself fails or is wrong.",
    )
    add, names = parser.add_argument, ", ".join(tables.NAMES)
    add("tables", nargs="*", metavar="TABLE", help=f"{names}; the first five if none")
    add("-d", "--device", help="cpu or cuda:N; by default, the first GPU if there is one")
    add("-o", "--output", type=Path, default=Path("build/bench"), help="by default, build/bench")
    add("-s", "--scale", type=float, help="times the data; 1 on a GPU, and 0.05 on a CPU")
    add("-c", "--case", type=_pattern, default="", help="a pattern for cases or their groups")
    add("--only", type=_pattern, default="", help="a pattern for contenders, such as samesum")
    add("--opencl", default="opencl:0", help="the device of the opencl table")
    add("-j", "--jobs", type=int, default=JOBS, help="processes that compile GPU peers ahead, or 0")
    add("--report", action="store_true", help="time nothing, and print the saved results")
    add("--manual", action="store_true", help="time nothing; put bench/results into the manual")
    args = parser.parse_intermixed_args(words)
    devices = [device.name for device in samesum.devices()]
    args.device = args.device or ("cuda:0" if "cuda:0" in devices else "cpu")
    if unknown := [name for name in args.tables if name not in tables.NAMES]:
        parser.error(f"{unknown[0]} is not one of {names}")
    if args.device not in devices or args.device.startswith("opencl"):
        parser.error(f"--device is the CPU or a CUDA device, of {', '.join(devices)}")
    if "opencl" in args.tables and args.opencl not in devices:
        parser.error(f"--opencl is {args.opencl}, not one of {', '.join(devices)}")
    if args.scale is not None and not 0 < args.scale <= 100:
        parser.error("--scale is above 0 and up to 100")
    if args.jobs < 0:
        parser.error("--jobs is 0 or more")
    args.tables = args.tables or (tables.NAMES if args.report else tables.USUAL)
    args.command = shlex.join(["python", "-m", "bench", *words])
    return args


def main(words: list[str]) -> str | int:
    args = _arguments(words)
    if args.manual:
        from bench import manual  # only drawing needs matplotlib

        manual.update(Results(RECORDED), PAGES)
        return 0
    results = Results(args.output)
    if args.report:
        print(report.everything(results, args.tables))
        return 0 if results.rows else f"bench: {args.output} holds no results"
    from bench.session import run_tables  # only measuring needs PyTorch

    if not (rows := run_tables(args, results)):
        return "bench: no case or contender matches"
    print(f"\n{report.everything(results, args.tables)}")
    return int(any(row.is_ours and row.verdict in ("failed", "wrong") for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
