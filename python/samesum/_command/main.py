"""The ``samesum`` command: the C program's subcommands, and those that read files."""

import argparse
import ast
import configparser
import inspect
import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

import samesum
from samesum import _core
from samesum._command import array_files
from samesum._command.diff import diff
from samesum.testing import compare_devices
from samesum.testing._differences import differences, tolerance_of

_EXIT_DIFFERENT, _EXIT_ERROR = 1, 2

_C_COMMANDS = {
    "devices": "list the devices and what each lacks",
    "check": "check that the devices give the same bits",
    "bench": "time the operations beside the memory floor",
}


def _add_n(*arrays: Any, **options: Any) -> Any:
    return samesum.add_n(arrays, **options)


def _sketch(x: Any, out_dim: int, *, seed: int, nnz: int = 1, axis: int = 0, **options: Any) -> Any:
    return samesum.Sketch(np.shape(x)[axis], out_dim, seed=seed, nnz=nnz).apply(
        x, axis=axis, **options
    )


# Any function of the package that has one result to print.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    name: getattr(samesum, name)
    for name in samesum.__all__
    if name.islower() and name not in ("compare", "devices", "digest", "synchronize", "trim")
} | {"add_n": _add_n, "sketch_apply": _sketch}

_PARAMETERS = [
    parameter
    for operation in (*_OPERATIONS.values(), samesum.add_n, samesum.Sketch.apply)
    for parameter in inspect.signature(cast(Callable[..., Any], operation)).parameters.values()
]
_OPTION_NAMES = {parameter.name for parameter in _PARAMETERS}
_FLAG_NAMES = {parameter.name for parameter in _PARAMETERS if isinstance(parameter.default, bool)}
_NUMBER_NAMES = {x.name for x in _PARAMETERS if x.annotation in (int, float)} | {"alpha", "size"}
_CONSTANTS = {"true": True, "false": False, "inf": math.inf, "infinity": math.inf, "nan": math.nan}


class _WithConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        word = node.id.lower()
        return ast.Constant(_CONSTANTS[word]) if word in _CONSTANTS else node


def _is_file_name(text: str) -> bool:
    return text.endswith((".npy", ".npz"))


def _value(text: str) -> Any:
    """A file's array, a Python literal, or else a word such as skip or float32."""
    if _is_file_name(text):
        return array_files.load(text)
    try:
        return ast.literal_eval(_WithConstants().visit(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, ValueError):
        if text.isidentifier():
            return text
        raise ValueError(f"{text} is not a .npy or .npz file, a number, a list or a word") from None


def _argument(name: str, text: str) -> Any:
    """Any word would pass for a true flag, and a flag in the wrong place for 0 or 1."""
    if name in _FLAG_NAMES:
        if (flag := configparser.ConfigParser.BOOLEAN_STATES.get(text.lower())) is None:
            raise ValueError(f"{name} is {text!r}, not true or false")
        return flag
    value = _value(text)
    if name in _NUMBER_NAMES and isinstance(value, bool | str):
        raise ValueError(f"{name} is {text!r}, not a number")
    return value


def _is_named(word: str) -> bool:
    """Whether it is name=value, and not a file such as lr=0.1.npy."""
    name, equals, value = word.partition("=")
    if _is_file_name(word) and os.path.exists(word):
        return name in _OPTION_NAMES and os.path.exists(value)
    return bool(equals) and name.isidentifier()


def _arguments(
    operation: Callable[..., Any], words: Sequence[str]
) -> tuple[list[Any], dict[str, Any]]:
    parameters = inspect.signature(operation).parameters.values()
    places = (x.name for x in parameters if x.kind is x.POSITIONAL_OR_KEYWORD)
    positional, named = [], {}
    for word in words:
        name, _, value = word.partition("=")
        if not _is_named(word):
            positional.append(_argument(next(places, ""), word))
        elif name in ("out", "device"):
            raise ValueError(f"{name}= is not taken here; see --save and --device")
        elif name in named:
            raise ValueError(f"{name}= is given twice")
        else:
            named[name] = _argument(name, value)
    return positional, named


def _run(args: argparse.Namespace) -> int:
    operation = _OPERATIONS[args.operation]
    positional, named = _arguments(operation, args.arguments)
    found = compare_devices(
        lambda device: operation(*positional, **named, device=device), args.device
    )
    for device, result in found.results.items():
        print(f"{array_files.digest(result)}  {device}")
    if found or found.differences or found.unsupported:
        print(found, file=sys.stderr)
    if not found.results or (args.device and found.unsupported):
        return _EXIT_ERROR
    if args.save:
        array_files.save(args.save, next(iter(found.results.values())))
    return _EXIT_DIFFERENT if found.differences else 0


def _compare(args: argparse.Namespace) -> int:
    ulps = (args.ulps or 0) if args.equal_nan else args.ulps
    tolerance = tolerance_of(args.rtol, args.atol, ulps, args.equal_nan)
    actual, expected = array_files.load_pair(args.actual, args.expected)
    found = differences(actual, expected, tolerance)
    print(found or ("close" if tolerance else "identical"))
    return _EXIT_DIFFERENT if found else 0


def _diff(args: argparse.Namespace) -> int:
    differ, text = diff(args.first, args.second)
    print(text)
    return _EXIT_DIFFERENT if differ else 0


def _usage(name: str, operation: Callable[..., Any]) -> str:
    marks = {"POSITIONAL_OR_KEYWORD": "", "VAR_POSITIONAL": "...", "KEYWORD_ONLY": "=N"}
    parameters = inspect.signature(operation).parameters.values()
    required = [x for x in parameters if x.default is x.empty and x.kind.name in marks]
    return " ".join([f"  {name}", *(x.name + marks[x.kind.name] for x in required)])


def _add_run(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.usage = "samesum run [-h] [-d DEVICE] [--save FILE] OPERATION [NAME=]VALUE..."
    parser.description = (
        "Runs an operation on each device, and prints the SHA-256 digest of each result.\n"
        "A value is a .npy file, a row-sparse .npz (rows, values, shape), a number, a list\n"
        "or a word. A flag is true or false, yes or no, on or off, 1 or 0.\n"
        "Exits with 1 if the devices differ, and with 2 on an error."
    )
    usages = "\n".join(map(_usage, _OPERATIONS, _OPERATIONS.values()))
    parser.epilog = (
        f"operations, which also take their Python options as name=value:\n{usages}\n\n"
        "example:\n  samesum run index_add table.npy ids.npy rows.npy bounds=skip --save sum.npy"
    )
    parser.add_argument("operation", choices=_OPERATIONS, metavar="OPERATION")
    parser.add_argument(
        "-d", "--device", action="append", help="may be repeated; by default, every device"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="save the first device's result")
    parser.set_defaults(handler=_run)


def _add_compare(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Compares two .npy files, or two .npz key by key, bit for bit or, given any option, "
        "within that tolerance. Integers must be equal, except under --atol in a .npy file. "
        "Exits with 1 if they differ, and with 2 on an error."
    )
    parser.add_argument("actual")
    parser.add_argument("expected")
    parser.add_argument("--rtol", type=float, help="relative to expected; 0 if not given")
    parser.add_argument("--atol", type=float, help="absolute; 0 if not given")
    parser.add_argument("--ulps", type=int, help="floats up to so many steps apart are close too")
    parser.add_argument("--equal-nan", action="store_true", help="two NaNs are close")
    parser.set_defaults(handler=_compare)


def _add_diff(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Says where two recordings by samesum.torch.record part, or compares two reports of "
        "'samesum check --json'. Exits with 1 if they differ, and with 2 on an error."
    )
    parser.add_argument("first")
    parser.add_argument("second")
    parser.set_defaults(handler=_diff)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "samesum",
        description=samesum.__doc__ and samesum.__doc__.splitlines()[0],
        epilog="'samesum COMMAND --help' describes a command.",
    )
    parser.add_argument("-V", "--version", action="version", version=f"samesum {_core.version}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _C_COMMANDS.items():
        commands.add_parser(name, help=summary)
    _add_run(commands.add_parser("run", help="run an operation on your .npy files"))
    _add_compare(commands.add_parser("compare", help="compare two .npy or .npz files"))
    _add_diff(commands.add_parser("diff", help="compare two recordings, or two check reports"))
    return parser


def main() -> int:
    words = sys.argv[1:]
    if words and words[0] in _C_COMMANDS:
        os.execv(Path(_core.__file__).with_name("samesum"), ["samesum", *words])
    parser = _parser()
    # The values of run are what argparse leaves: it would take -1e-3 for a flag.
    args, rest = parser.parse_known_args(words)
    args.arguments = [word for word in rest if word != "--"]
    if args.arguments and args.handler is not _run:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        return int(args.handler(args))
    except Exception as error:  # a traceback would exit with 1, which says that the results differ
        print(f"samesum: {error}", file=sys.stderr)
        return _EXIT_ERROR
