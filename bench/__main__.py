"""``python -m bench``: the command line."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

import samesum
from bench import chart, markdown, options, results

USUAL_TABLES = ("index_add", "add_n", "square_sum", "allclose", "count_sketch")
TABLES = (*USUAL_TABLES, "scatter", "along_axis", "sweep", "opencl")
CPU_SCALE = 0.05
JOBS = min(len(os.sched_getaffinity(0)) // 2, 8)  # each holds a case in the GPU's memory


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench",
        description="Times samesum beside its peers. Writes TABLE.json as it goes; then report.md "
        "and chart.svg, from all the tables in the folder. Exits with 1 if samesum itself fails.",
    )
    add = parser.add_argument
    add("tables", nargs="*", metavar="TABLE", help=f"{', '.join(TABLES)}; the first five if none")
    options.add_shared(parser)
    add("-s", "--scale", type=float, help=f"times the data; 1 on a GPU, {CPU_SCALE} on a CPU")
    add("-c", "--case", type=_pattern, default="", help="a pattern for cases or their groups")
    add("--only", type=_pattern, default="", help="a pattern for contenders, such as samesum")
    add("--opencl", default="opencl:0", help="the device of the opencl table")
    add("-j", "--jobs", type=int, default=JOBS, help="processes that compile GPU peers ahead, or 0")
    add("--report", action="store_true", help="time nothing, and write the report again")
    add("--cpu-time", action="store_true", help="on one thread of a busy CPU, count only its turns")
    args = parser.parse_args()
    if unknown := [name for name in args.tables if name not in TABLES]:
        parser.error(f"{unknown[0]} is not one of {', '.join(TABLES)}")
    if args.scale is not None and not 0 < args.scale <= 100:
        parser.error("--scale is above 0 and up to 100")
    if args.jobs < 0:
        parser.error("--jobs is 0 or more")
    devices = [device.name for device in samesum.devices()]
    args.device = options.chosen_device(parser, args.device)
    one_thread = args.device == "cpu" and os.environ.get("OMP_NUM_THREADS") == "1"
    if args.cpu_time and (not one_thread or "opencl" in args.tables):
        parser.error("--cpu-time needs the CPU and OMP_NUM_THREADS=1, and has no opencl table")
    if "opencl" in args.tables and args.opencl not in devices:
        parser.error(f"--opencl is {args.opencl}, not one of {', '.join(devices)}")
    return args


def _run(args: argparse.Namespace) -> list[results.Table]:
    from bench.session import run_tables  # a report alone needs no PyTorch

    args.command = shlex.join(["python", "-m", "bench", *sys.argv[1:]])
    args.scale = args.scale or (CPU_SCALE if args.device == "cpu" else 1)
    args.output.mkdir(parents=True, exist_ok=True)
    return list(run_tables(args.tables or list(USUAL_TABLES), args))


def _write_report(folder: Path, manual: Path | None) -> str | None:
    """Returns what stopped it, if anything."""
    paths = (folder / f"{name}.json" for name in TABLES)
    tables = [results.load(path) for path in paths if path.exists()]
    if not tables:
        return f"bench: {folder} holds no tables"
    (folder / "report.md").write_text(markdown.report(tables))
    if drawing := chart.svg(tables):
        (folder / "chart.svg").write_text(drawing)
    print(f"\n{markdown.figures(tables)}\n\nThe tables are in {folder / 'report.md'}")
    try:
        if manual:
            markdown.update_page(manual, tables)
    except (OSError, ValueError) as error:
        return f"bench: {error}"
    return None


def main() -> str | int:
    args = _arguments()
    tables = [] if args.report else _run(args)
    if not args.report and not any(table.contests for table in tables):
        return "bench: no case matches"
    return _write_report(args.output, args.page) or int(any(x.samesum_failed() for x in tables))


if __name__ == "__main__":
    sys.exit(main())
