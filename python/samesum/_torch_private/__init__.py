"""Every use of PyTorch's private interfaces, in a module for each part of PyTorch."""

import contextlib
from collections.abc import Iterator

import torch

if torch.__version__ < "2.11.0.dev0":  # the builds that lead up to it serve too
    raise ImportError(f"samesum needs PyTorch 2.11 or later, not {torch.__version__}")


@contextlib.contextmanager
def needed_by(feature: str) -> Iterator[None]:
    """Around the lookups of private names, which any release of PyTorch may drop."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        message = f"{feature} does not support PyTorch {torch.__version__}: {error}"
        raise ImportError(message) from error


@contextlib.contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    try:
        setattr(owner, name, value)
        yield
    finally:
        setattr(owner, name, before)
