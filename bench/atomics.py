"""The fastest scatter of rows that is known: each thread adds 16 bytes with one reduction."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

NAME = "vectorised atomics"
THREADS, PACK_BYTES = 256, 16
_TYPES = {
    torch.float32: "v4.f32",
    torch.float16: "noftz.v4.f16x2",
    torch.bfloat16: "noftz.v4.bf16x2",
}
# The values are read once, so their streaming loads leave the cache to the table.
_SOURCE = r"""
extern "C" __global__ void add_rows(uint4 *table, const long long *index, const uint4 *values,
                                    unsigned packs, unsigned packs_in_row) {
    unsigned pack = blockIdx.x * blockDim.x + threadIdx.x;
    if (pack >= packs)
        return;
    uint4 v = __ldcs(values + pack);
    uint4 *to = table + index[pack / packs_in_row] * packs_in_row + pack % packs_in_row;
    asm volatile("red.global.add.TYPE [%0], {%1, %2, %3, %4};"
                 :: "l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory");
}
"""


@functools.cache
def _kernel(dtype: torch.dtype) -> Any:
    import cupy

    return cupy.RawKernel(_SOURCE.replace("TYPE", _TYPES[dtype]), "add_rows")


class RowAdder:
    """Adds `values` at `index` into any dense table that it is called with. It checks no index."""

    def __init__(self, index: Tensor, values: Tensor) -> None:
        if not values.is_cuda or torch.cuda.get_device_capability() < (9, 0):
            raise NotImplementedError("it needs sm_90 or later")
        row_bytes, packs = values[0].nbytes, values.nbytes // PACK_BYTES
        is_packed = row_bytes % PACK_BYTES == values.data_ptr() % PACK_BYTES == 0
        if not (values.dtype in _TYPES and values.is_contiguous() and is_packed and packs < 2**31):
            raise NotImplementedError("it needs aligned rows of whole packs, in f32, f16 or bf16")
        self._launch = functools.partial(_kernel(values.dtype), (-(-packs // THREADS),), (THREADS,))
        sizes = np.uint32(packs), np.uint32(row_bytes // PACK_BYTES)
        self._arguments = index.data_ptr(), values.data_ptr(), *sizes

    def __call__(self, table: Tensor) -> Tensor:
        self._launch((table.data_ptr(), *self._arguments))
        return table
