"""``python -m bench.steps``: the command line."""

import argparse
import atexit
import gc
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

import samesum
from bench import options
from bench.markdown import replace_section
from bench.results import describe
from bench.steps import chart, host, markdown, results, training
from bench.steps.models import COMPILED, MODELS
from bench.steps.modes import EAGER, MODES
from bench.steps.results import Results
from bench.steps.training import Settings

HOST = "host"
NAMES = (*MODELS, HOST)
LEAST_TURNS = 2  # to compare their bits


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.steps",
        description="Times training steps, and checks whether they repeat. Adds to steps.json as "
        "it goes; then writes steps.md and steps.svg. Exits with 1 if a mode of samesum's fails.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; all if none")
    options.add_shared(parser)
    modes = f"{', '.join(MODES)}; or eager, for those that do not compile"
    add("-m", "--modes", nargs="+", choices=[*MODES, "eager"], metavar="MODE", help=modes)
    add("--tiny", action="store_true", help="sizes that only show that everything runs")
    add("--steps", type=int, default=7, help="timed steps in a run, after one that warms it up")
    add("--turns", type=int, default=3, help="runs of each eager mode; a compiled one gets two")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--profile", action="store_true", help="save nothing, and print where a step's time goes")
    only("--report", nargs="*", type=Path, metavar="JSON", help="time nothing; add these results")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in NAMES]:
        parser.error(f"{unknown[0]} is not one of {', '.join(NAMES)}")
    if args.steps < 1 or args.turns < LEAST_TURNS:
        parser.error(f"--steps is at least 1, and --turns at least {LEAST_TURNS}")
    args.device = options.chosen_device(parser, args.device)
    args.names, given = args.names or NAMES, args.modes or MODES
    args.modes = [mode for mode in MODES if mode in given or ("eager" in given and mode in EAGER)]
    return args


def _settings(args: argparse.Namespace) -> Settings:
    settings = Settings(torch.device(args.device), args.tiny, args.steps, args.turns)
    if settings.on_gpu:
        torch.cuda.set_device(settings.device)
    return settings


def _contests(args: argparse.Namespace) -> list[tuple[str, list[str]]]:
    """Each step with modes that take turns. Compiled modes are slow to start, so they come last."""
    steps = [name for name in args.names if name in MODELS]
    eager = [mode for mode in args.modes if mode in EAGER]
    compiled = [mode for mode in args.modes if mode not in EAGER]
    alone = [(step, [mode]) for step in steps if step in COMPILED for mode in compiled]
    return [(step, eager) for step in steps if eager] + alone


def _in_turn(args: argparse.Namespace) -> Iterator[tuple[str, list[str], Settings]]:
    settings = _settings(args)
    for step, modes in _contests(args):
        if modes[0] in EAGER:
            yield step, modes, settings
        else:
            torch.compiler.reset()  # so that no mode runs another's code
            yield step, modes, replace(settings, turns=LEAST_TURNS)


def _profile(args: argparse.Namespace) -> None:
    for step, modes, settings in _in_turn(args):
        for mode in modes:
            try:
                found = training.profile(MODELS[step], mode, settings)
            except Exception as error:  # as when it is timed
                found = f"failed: {describe(error)}"
            print(f"{step}, {mode}:\n{found}", flush=True)


def _no_results(args: argparse.Namespace) -> Results:
    description = samesum.Device(args.device).description
    libraries = ("samesum", "torch", "torch_geometric")
    versions = ", ".join(f"{name} {sys.modules[name].__version__}" for name in libraries)
    setting = f"{description}; {'tiny sizes; ' * args.tiny}{versions}"
    return Results(setting, description.partition(",")[0])


def _measure(args: argparse.Namespace, saved: Results, path: Path) -> bool:
    """Returns whether a mode of samesum's failed."""
    start, has_failed = time.perf_counter(), False
    if HOST in args.names:
        saved.host.update(host.measure(_settings(args)))
        saved.save(path)
        print(markdown.host_grid(saved), flush=True)
    for step, modes, settings in _in_turn(args):
        for mode, outcome in training.measure(MODELS[step], modes, settings):
            saved.steps.setdefault(step, {})[mode] = outcome
            saved.save(path)
            has_failed |= MODES[mode].is_samesum and bool(outcome.failure)
            elapsed = time.perf_counter() - start
            print(f"[{elapsed:3.0f} s] {markdown.progress(saved, step, mode)}", flush=True)
    return has_failed


def _merged(path: Path, newer: list[Results]) -> Results:
    found = [results.load(path), *newer] if path.exists() else newer
    if not found:
        raise ValueError(f"there is no {path}")
    for each in found[1:]:
        found[0].add(each)
    return found[0]


def _write_report(saved: Results, path: Path, page: Path | None) -> None:
    saved.save(path)
    path.with_suffix(".md").write_text(markdown.report(saved))
    if drawing := chart.svg(saved):
        path.with_suffix(".svg").write_text(drawing)
    print("", *markdown.summary(saved, judged=True), sep="\n\n")
    if page:
        caption = "Each training step's time over plain PyTorch's"
        replace_section(page, "steps", markdown.summary(saved, judged=False), drawing, caption)


def main() -> str | int:
    args = _arguments()
    path, is_timing = args.output / "steps.json", args.report is None
    if is_timing and not _contests(args) and (args.profile or HOST not in args.names):
        return f"bench.steps: nothing to run; only {' and '.join(COMPILED)} have compiled modes"
    if args.profile:
        _profile(args)
        return 0
    try:
        newer = [_no_results(args)] if is_timing else list(map(results.load, args.report))
        saved = _merged(path, newer)
        has_failed = is_timing and _measure(args, saved, path)
        _write_report(saved, path, args.page)
    except (OSError, ValueError) as error:
        return f"bench.steps: {error}"
    return int(has_failed)


if __name__ == "__main__":
    gc.freeze()  # the imports' objects, which the collection before each run would walk
    atexit.register(gc.unfreeze)
    sys.exit(main())
