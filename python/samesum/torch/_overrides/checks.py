"""How an override hands a call back to PyTorch. It does so before it writes anything."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

INDEX_TYPES = (torch.int64, torch.int32)


class Declined(Exception):
    """Says why samesum cannot take a call."""


class Mismatch(Declined):
    """PyTorch is expected to refuse the call in its own words, or else its mode to judge it."""

    def __str__(self) -> str:
        return "the arguments do not match"


class _Thread(threading.local):
    is_left_to_torch = False


thread = _Thread()


def on_torch(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls it with no overrides, so that a scatter within another is not counted again."""
    before = thread.is_left_to_torch
    try:
        thread.is_left_to_torch = True
        return function(*args, **kwargs)
    finally:
        thread.is_left_to_torch = before


def require(condition: object) -> None:
    if not condition:
        raise Mismatch


def require_alike(data: Tensor, *others: Tensor) -> None:
    """In dtype and device."""
    for other in others:
        if other.dtype != data.dtype or other.device != data.device:
            raise Mismatch


def require_indices(data: Tensor, *indices: Tensor) -> None:
    for index in indices:
        if index.dtype not in INDEX_TYPES or index.device != data.device:
            raise Mismatch


def no_such_operation(*args: object, **kwargs: object) -> Tensor:
    raise Declined("samesum has no such operation")
