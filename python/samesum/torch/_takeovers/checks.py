"""How a takeover hands a call back to PyTorch. It does so before it writes anything."""

import torch
from torch import Tensor

INDEX_TYPES = (torch.int64, torch.int32)


class Declined(Exception):
    """Says why samesum cannot take a call."""


class Mismatch(Declined):
    """PyTorch is expected to refuse the call, in its own words."""


def require(condition: object) -> None:
    if not condition:
        raise Mismatch("the arguments do not match")


def require_alike(data: Tensor, *others: Tensor) -> None:
    """In dtype and device."""
    for other in others:
        require(other.dtype == data.dtype and other.device == data.device)


def require_indices(data: Tensor, *indices: Tensor) -> None:
    for index in indices:
        require(index.dtype in INDEX_TYPES and index.device == data.device)


def no_such_operation(*args: object, **kwargs: object) -> Tensor:
    raise Declined("samesum has no such operation")
