"""The names and signatures that programs rely on. One may be added, and none may change.

``python test_interface.py > interface.txt`` records an addition.
"""

import importlib
import inspect
from pathlib import Path

import torch

MODULES = "", ".testing", ".torch", ".torch.optim", ".distributed", ".jax", ".torch_scatter"


def signature(function):
    """Without the annotations, whose text differs between versions of Python."""
    found = inspect.signature(function)
    bare = [x.replace(annotation=x.empty) for x in found.parameters.values()]
    return found.replace(parameters=bare, return_annotation=found.empty)


def lines_of(name, thing):
    if inspect.ismodule(thing):
        return [name]
    lines = [f"{name}{signature(thing)}"]
    for key, member in vars(thing).items() if inspect.isclass(thing) else ():
        # PyTorch gives an optimiser's class a hooked step when it first makes one.
        if not key.startswith("_") and not hasattr(member, "hooked"):
            is_method = inspect.isroutine(getattr(thing, key)) and not inspect.isdatadescriptor(
                member
            )
            lines.append(f"{name}.{key}{signature(getattr(thing, key)) if is_method else ''}")
    return lines


def interface():
    lines = []
    for suffix in MODULES:
        module = importlib.import_module(f"samesum{suffix}")
        for name in module.__all__:
            lines += lines_of(f"{module.__name__}.{name}", getattr(module, name))
    schemas = map(str, torch._C._jit_get_all_schemas())
    return sorted(lines + [schema for schema in schemas if schema.startswith("samesum::")])


def test_public_names_and_operators_keep_their_signatures():
    assert interface() == Path(__file__).with_name("interface.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*interface(), sep="\n")
