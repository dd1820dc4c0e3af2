"""The public operations. Their bodies are in python/binding/operations."""

import functools
from typing import Any, TypeVar

from samesum._core import operation

_F = TypeVar("_F")


def method(declaration: _F) -> _F:
    """`operation` within a class. PyTorch's compiler binds only a real function to its object."""
    body: Any = operation(declaration)
    return functools.wraps(body)(lambda *args, **kwargs: body(*args, **kwargs))  # type: ignore[return-value]
