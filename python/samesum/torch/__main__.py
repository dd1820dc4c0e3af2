"""``python -m samesum.torch train.py`` runs a program under `enable`, with no edit."""

import argparse
import runpy
import sys
from pathlib import Path

from samesum.torch import enable


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m samesum.torch", description="Runs a PyTorch program so that it repeats."
    )
    parser.add_argument("--exact", action="store_true", help="sum by the exact rule")
    parser.add_argument(
        "--allow", action="append", default=[], metavar="NAME", help="let this operator run"
    )
    parser.add_argument("--no-strict", action="store_true", help="let any run, with a warning")
    parser.add_argument("-m", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.PARSER, help="a script, and its arguments")
    args = parser.parse_args()
    sys.argv = args.program
    if not args.m and not Path(sys.argv[0]).exists():
        parser.error(f"there is no file {sys.argv[0]}")
    enable(not args.no_strict, args.exact, args.allow)
    if args.m:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
