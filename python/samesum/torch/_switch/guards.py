"""The operators that samesum does not replace, and that PyTorch's deterministic mode may refuse.

That mode stays strict, whatever the switch is asked for, since attention repeats only then. It is
lowered for the length of one call of an operator that may run all the same.
"""

import functools
import re
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from samesum._torch_private import settings
from samesum._torch_private.dispatcher import Kernel
from samesum.torch._switch import scans
from samesum.torch._switch.coverage import let_through, switches

lock = threading.RLock()
"""Held by each of these operators, so that none runs while another has lowered the mode."""


def _is_of_integers(self: Tensor, *_: Any, **__: Any) -> bool:
    return not (self.is_floating_point() or self.is_complex())


def _adds_integers(self: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> bool:
    return accumulate and _is_of_integers(self)


def _counts_exactly(self: Tensor, *_: Any, **__: Any) -> bool:
    return self.dtype != torch.float32 or self.numel() <= 2**24


def has_whole_windows(grad: Tensor, self: Tensor, *_: Any, **__: Any) -> bool:
    """Windows that do not overlap give each element one addend."""
    return all(n and m % n == 0 for n, m in zip(grad.shape, self.shape, strict=True))


def has_windows_apart(
    grad: Tensor, self: Tensor, size: Any, stride: Any, *rest: Any, **_: Any
) -> bool:
    dilation = rest[1] if isinstance(rest[1], list) else [1]
    return max(dilation) == 1 and (not stride or size == stride or max(size) <= min(stride))


def reflects_apart(grad: Tensor, self: Tensor, padding: Any, **_: Any) -> bool:
    """Each element then has at most two addends, whose order changes nothing."""
    return bool(sum(map(abs, padding)) + 2 <= self.shape[-1])


_GUARDED: dict[str, Callable[..., bool] | None] = {
    r"aten::put_": _adds_integers,
    r"aten::(scatter_?\.\w*reduce\w*|(scatter|index)_reduce_?)": _is_of_integers,
    r"aten::histc": _counts_exactly,
    r"aten::_?adaptive_(avg|max)_pool[23]d_backward": has_whole_windows,
    r"aten::(avg_pool3d|max_pool3d_with_indices)_backward": has_windows_apart,
    r"aten::reflection_pad1d_backward": reflects_apart,
    r"aten::(max_unpool[23]d|nll_loss2d_forward|bincount|(nan)?median|kthvalue)": None,
    r"aten::(re\w+_pad[123]d|fractional_max_pool[23]d|grid_sampler_[23]d)_backward": None,
    r"aten::(_?upsample_\w*(linear|cubic)\w*|_ctc_loss|_embedding_bag_dense)_backward": None,
    r"aten::_\w*(flash|efficient|cudnn)_attention_backward": None,
    r"torchvision::_\w+_backward": None,
}
"""Patterns of their names, each with a test of the arguments for which it repeats, if any do."""

_CTC_HINT = "; it repeats on the CPU, so pass it log_probs.cpu()"
_NAMES = re.compile("|".join(rf"(?P<n{i}>(?:{x})(?:\.\w+)?)" for i, x in enumerate(_GUARDED)))
ON_A_CPU = ("aten::put_", "aten::max_unpool")
"""The others are refused on accelerators alone."""


def guard_for(name: str) -> Callable[[Kernel], Kernel] | None:
    """What to put around the kernel of an operator, such as ``"aten::histc.out"``."""
    if name in scans.SCANS:
        return functools.partial(scans.around, scans.SCANS[name])
    found = _NAMES.fullmatch(name)
    if not found or not found.lastgroup:
        return None
    repeats = list(_GUARDED.values())[int(found.lastgroup[1:])]

    def around(stock: Kernel) -> Kernel:
        def kernel(*args: Any, **kwargs: Any) -> Any:
            if not switches.open:
                return stock(*args, **kwargs)
            with lock:
                try:
                    return stock(*args, **kwargs)
                except RuntimeError as error:
                    if not (refused := settings.refused_by_mode(error)):
                        raise
                if not (repeats and repeats(*args, **kwargs)):
                    hint = _CTC_HINT if "ctc_loss" in name else ""
                    let_through(refused, f"it does not have a deterministic implementation{hint}")
                return settings.with_mode_lowered(stock, *args, **kwargs)

        return kernel

    return around
