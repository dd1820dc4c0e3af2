"""Scatter and reduction kernels that give the same bits on every device.

NumPy, PyTorch, CuPy, JAX and pyopencl arrays go in without a copy, and results are arrays of the
same library on the same device. Lists and scalars take the dtype of the data beside them. The
sums, gathers and sketches also take complex data, part by part; weights stay real.

The operations share these arguments:

- ``index``: integers of shape (N), (K, N) or (), or a `Plan`; some take one for each element.
- ``axis``: the axis that the index addresses; for a (K, N) index, K neighbouring ones.
- ``source``: (N) row numbers, so that entry i reads ``values[source[i]]``.
- ``weights``: (N), or (N, H) against rows of (H, ...), in the data or accumulator type.
- ``alpha``: multiplies each sum; a number, or one element on the device.
- ``bounds``: an index out of range is an ``"error"``, is left out (``"skip"``), or counts from
  the end if negative (``"wrap"``).
- ``ordered``: False allows atomics, and so gives up the same bits.
- ``sorted``: says that the index never decreases, which is checked, and saves the sort.
- ``exact``: rounds each element's exact sum once, so that the addends' order changes nothing.
- ``dtype``: the result's; the data's, or a wider one. Bools are counted in int64 by default.
- ``out``, ``accumulate``: write into this array, or add to it.
- ``device``: runs host arrays on that device, and not on the CPU; ``"auto"`` picks a GPU.

A bad index raises IndexError; a bad shape, row id, order or overlap ValueError; a bad dtype
TypeError; and a call that the device cannot do NotImplementedError. ``out`` is then as it was. CUDA
arrays run on their library's current stream and pyopencl's on their queue, and what the device
finds is raised by a later call or by `synchronize`. A new result then holds NaN.

>>> table = np.zeros((3, 2), np.float32)
>>> samesum.index_add(table, [2, 0, 2], [[1, 2], [3, 4], [5, 6]], out=table)
array([[3., 4.],
       [0., 0.],
       [6., 8.]], dtype=float32)
"""

import sys

from samesum import _core
from samesum._contexts import synchronize, trim
from samesum._devices import Device, devices
from samesum._operations.accumulator import Accumulator
from samesum._operations.along_axis import add_along_axis, take_along_axis
from samesum._operations.comparisons import Report, allclose, compare, digest
from samesum._operations.indexed import (
    assign,
    gather,
    gather_dot,
    index_add,
    index_add_backward,
    scatter_sum,
)
from samesum._operations.means_and_extremes import scatter_max, scatter_mean, scatter_min
from samesum._operations.plan import Plan
from samesum._operations.points import deposit, interpolate, interpolate_gradient
from samesum._operations.row_sparse import Padded, RowSparse, coalesce
from samesum._operations.sketches import Sketch, count_sketch, count_sketch_backward
from samesum._operations.sums_of_arrays import add_n, square_sum, square_sum_backward, sum
from samesum._operations.update import update

# New pickles name this module. Those of releases 0.1 and 0.2 name the others.
for _stored in (Accumulator, Device, Padded, Plan, Report, RowSparse, Sketch):
    _stored.__module__ = __name__
for _former in ("_accumulator", "_compare", "_plan", "_row_sparse", "_sketch"):
    sys.modules.setdefault(f"{__name__}.{_former}", sys.modules[__name__])

__version__ = _core.version

__all__ = [
    "Accumulator",
    "Device",
    "Padded",
    "Plan",
    "Report",
    "RowSparse",
    "Sketch",
    "add_along_axis",
    "add_n",
    "allclose",
    "assign",
    "coalesce",
    "compare",
    "count_sketch",
    "count_sketch_backward",
    "deposit",
    "devices",
    "digest",
    "gather",
    "gather_dot",
    "index_add",
    "index_add_backward",
    "interpolate",
    "interpolate_gradient",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_sum",
    "square_sum",
    "square_sum_backward",
    "sum",
    "synchronize",
    "take_along_axis",
    "trim",
    "update",
]
