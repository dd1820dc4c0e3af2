"""A GPU's running products and log-sums of one long line.

PyTorch gives these to CUB, whose order depends on timing, and its deterministic mode lets them
pass. Its own kernels for several rows repeat, so the line is folded into rows.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from samesum._torch_private.dispatcher import Kernel
from samesum.torch._switch.coverage import switches

Scan = Callable[[Tensor, int], Tensor]

SCANS: dict[str, Scan] = {
    **dict.fromkeys(["aten::cumprod", "aten::cumprod.out", "aten::cumprod_"], torch.cumprod),
    **dict.fromkeys(["aten::_logcumsumexp", "aten::_logcumsumexp.out"], torch.logcumsumexp),
}
_ROW = 4096


def _in_rows(scan: Scan, line: Tensor) -> Tensor:
    n = len(line)
    if n <= _ROW:
        return scan(line.expand(2, n), 1)[0]
    rows = scan(torch.nn.functional.pad(line, (0, -n % _ROW)).view(-1, _ROW), 1)
    before = _in_rows(scan, rows[:-1, -1])[:, None].expand(-1, _ROW)
    rows[1:] = scan(torch.stack([before, rows[1:]]), 0)[1]
    return rows.view(-1)[:n]


def around(scan: Scan, stock: Kernel) -> Kernel:
    """PyTorch's kernel still runs, for its checks and its handling of `out`."""

    def kernel(self: Tensor, dim: int, **kwargs: Any) -> Any:
        if not switches.open or not self.ndim or not 2 < self.size(dim) == self.numel():
            return stock(self, dim, **kwargs)
        line = self.flatten().clone()
        result = stock(self, dim, **kwargs)
        if result.is_floating_point() or result.is_complex():
            result.copy_(_in_rows(scan, line.to(result.dtype)).view_as(result))
        return result

    return kernel
