"""What it takes to watch each of PyTorch's operators as it runs."""

import functools
from typing import Any

import torch

from samesum._torch_private import needed_by
from samesum._torch_private.tensors import WrapperTensor

with needed_by("samesum.torch's comparisons of runs"):
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_map_only as tree_map_only

    _C: Any = torch._C
    Mode: Any = TorchDispatchMode
    _running_node, next_node_number = _C._current_autograd_node, _C._autograd._get_sequence_nr


def running_node_number() -> int | None:
    """Within a backward, the number that the node got when its forward ran."""
    return None if (node := _running_node()) is None else int(node._sequence_nr())


def stream_of(x: torch.Tensor) -> tuple[int, int]:
    return (device := x.get_device()), _C._cuda_getCurrentRawStream(device)


@functools.cache
def written_by(op: Any) -> dict[int | str, bool]:
    """The arguments that it writes, by place and by name, and whether each is an ``out``."""
    arguments = enumerate(op._schema.arguments if hasattr(op, "_schema") else ())
    written = [(place, x) for place, x in arguments if x.alias_info and x.alias_info.is_write]
    return {key: x.is_out for place, x in written for key in (place, x.name)}


def dense_parts(x: torch.Tensor) -> list[torch.Tensor]:
    """The ordinary tensors that hold its data."""
    if x.is_meta or x._is_zerotensor() or isinstance(x, WrapperTensor):
        return []
    if x.is_nested:
        return list(x.unbind())
    if x.layout == torch.strided:
        return [x.int_repr() if x.is_quantized else x]
    coo = x if x.is_sparse else x.to_dense().to_sparse() if x.is_mkldnn else x.to_sparse()
    return [coo._indices(), coo._values()]
