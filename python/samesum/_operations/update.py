"""An optimiser's update of some rows of a table."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from samesum._arrays import Array, Bounds
from samesum._core import operation
from samesum._devices import DeviceLike
from samesum._operations.plan import Index
from samesum._operations.row_sparse import RowSparse

Rule: TypeAlias = Literal["sgd", "adagrad", "rowwise_adagrad", "adam"]


@operation
def update(
    table: Array,
    grad: RowSparse | Array,
    rule: Rule,
    state: Sequence[Array] = (),
    *,
    lr: float,
    eps: float = 1e-8,
    betas: tuple[float, float] = (0.9, 0.999),
    weight_decay: float = 0,
    step: int | None = None,
    seed: int | None = 0,
    index: Index | None = None,
    source: Array | None = None,
    weights: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
    device: DeviceLike = None,
) -> Array:
    """One step of an optimiser, in place, on the rows that have a gradient. Returns ``table``.

    Args:
        grad: row-sparse or dense, of the table's shape. With ``index`` it is unsummed, as the
            values of `coalesce`, whose bits it gives without storing the summed rows.
        state: none for SGD, one array for an Adagrad and two for Adam, which start as zeros. They
            have the table's shape, or (rows) if row-wise, and are float32 for a half table.
        step: counts from 1. Adam and stochastic rounding need it.
        seed: of the stochastic rounding of a half table. None rounds to nearest.

    >>> table, squares = np.ones((3, 2)), np.zeros((3, 2))
    >>> samesum.update(table, [[1, -2], [3, -2]], "adagrad", [squares], lr=0.5, eps=0, index=[2, 2])
    array([[1. , 1. ],
           [1. , 1. ],
           [0.5, 1.5]])
    """
