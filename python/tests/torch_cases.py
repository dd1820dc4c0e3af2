"""Calls of every function of samesum.torch. A new entry gets all the tests of test_autograd.py."""

import torch

import samesum
import samesum.torch as sst

SKETCH = samesum.Sketch(6, 3, seed=2**64 - 5, nnz=2)


def both(i, j):
    return torch.stack([i, j])


# A function of two indices, (4) into 3 rows, and of tensors of the given shapes.
def out_for(a, x, index):
    """A copy of `a` that vmap batches whenever it batches one of the others."""
    return torch.where(index[:1] < 0, x[:1].to(a.dtype), a)


CASES = {
    "index_add": (lambda i, j, a, v: sst.index_add(a, -1, i, v, alpha=2), (2, 3), (2, 4)),
    "aggregate": (
        lambda i, j, x, w: sst.aggregate(x, i, 3, source=j, weights=w, alpha=0.5),
        (3, 2),
        (4,),
    ),
    "aggregate-heads": (
        lambda i, j, x, w: sst.aggregate(x, i - 1, 3, source=j, weights=w, bounds="skip"),
        (3, 2, 2),
        (4, 2),
    ),
    "aggregate-two-axes": (
        lambda i, j, x: sst.aggregate(x, torch.stack([i, j]), (3, 3), dim=1),
        (2, 4),
    ),
    "aggregate-column": (lambda i, j, x, w: sst.aggregate(x, i, 3, weights=w), (4, 2), (4, 1)),
    "aggregate-one-row": (
        lambda i, j, x, w: sst.aggregate(x, i, 3, dim=1, weights=w),
        (2, 1),
        (4,),
    ),
    "aggregate-wrap": (
        lambda i, j, x: sst.aggregate(x, i - 2, 3, dim=1, source=j - 1, bounds="wrap"),
        (2, 3, 2),
    ),
    "aggregate-skip-source": (
        lambda i, j, x: sst.aggregate(x, i, 3, source=2 * j - 1, bounds="skip"),
        (3,),
    ),
    "index_add-scalar": (lambda i, j, a, v: sst.index_add(a, 0, i[0] * 0, v), (), ()),
    "scatter_sum": (lambda i, j, x: sst.scatter_sum(x, i, dim_size=3), (2, 4)),
    "scatter_mean": (lambda i, j, x: sst.scatter_mean(x, i, dim_size=3), (2, 4)),
    "scatter_sum-each": (lambda i, j, x: sst.scatter_sum(x, both(i, j), 1, None, 3), (2, 4, 2)),
    "scatter_mean-each": (lambda i, j, x: sst.scatter_mean(x, both(i, j), dim_size=4), (2, 4)),
    "scatter_max": (lambda i, j, x: sst.scatter_max(x, i, 0, dim_size=4)[0], (4, 2)),
    "scatter_min-each": (lambda i, j, x: sst.scatter_min(x, both(i, j), dim_size=3)[0], (2, 4)),
    "scatter_mean-out": (
        lambda i, j, a, x: sst.scatter_mean(x, i, 0, out_for(a, x, i)),
        (4, 2),
        (4, 2),
    ),
    "scatter_max-out": (
        lambda i, j, a, x: sst.scatter_max(x, i, 0, out_for(a, x, i))[0],
        (4, 2),
        (4, 2),
    ),
    "add_along_axis": (
        lambda i, j, a, x: sst.add_along_axis(a, both(i, j) - 1, x, 1, alpha=2, bounds="skip"),
        (2, 3),
        (2, 4),
    ),
    "add_along_axis-spread": (
        lambda i, j, a, x: sst.add_along_axis(a, both(i, j), x, 1),
        (2, 3),
        (4,),
    ),
    "take_along_axis-shared": (
        lambda i, j, a: sst.take_along_axis(a, both(i, j).T[:, None], 0),
        (3, 2, 1),
    ),
    "take_along_axis": (
        lambda i, j, a: sst.take_along_axis(a, both(i, j)[..., None] - 1, 1, bounds="wrap"),
        (2, 3, 2),
    ),
    "gather": (lambda i, j, a, w: sst.gather(a, i - 3, weights=w, bounds="wrap"), (3, 2), (4,)),
    "gather_dot": (
        lambda i, j, a, b: sst.gather_dot(a, i, b, j, per_head=True),
        (3, 2, 2),
        (3, 2, 2),
    ),
    "gather-two-axes": (lambda i, j, a: sst.gather(a, torch.stack([i, j]), dim=1), (2, 3, 3)),
    "gather_dot-broadcast": (lambda i, j, a, b: sst.gather_dot(a, i, b, dim=1), (2, 3, 2), (2,)),
    "embedding": (lambda i, j, weight: sst.embedding(i.view(2, 2), weight), (3, 2)),
    "coalesce": (
        lambda i, j, x, w: sst.coalesce(i * 5 - 1, x, 9, source=j, weights=w, bounds="skip").values,
        (3, 2),
        (4,),
    ),
    "coalesce-wrap": (lambda i, j, x: sst.coalesce(i - 1, x, 9, bounds="wrap").values, (4, 2)),
    "add_n": (lambda i, j, x, y: sst.add_n([x, y, x]), (2,), (2,)),
    "square_sum": (lambda i, j, x: sst.square_sum(x), (3, 2)),
    "square_sum-0": (lambda i, j, x: sst.square_sum(x, 0, keepdim=True), (3, 2)),
    "square_sum-1": (lambda i, j, x: sst.square_sum(x, -1), (3, 2)),
    "square_sum-axes": (lambda i, j, x: sst.square_sum(x, (2, 0)), (2, 3, 2)),
    "square_sum-scalar": (lambda i, j, x: sst.square_sum(x), ()),
    "count_sketch": (lambda i, j, x, s: sst.count_sketch(x, i[None].float(), s, 3), (2, 4), (1, 4)),
    "sketch_apply": (lambda i, j, x: sst.sketch_apply(SKETCH, x, dim=0, offset=1), (4, 2)),
    "sketch_transpose": (lambda i, j, y: sst.sketch_transpose(SKETCH, y, dim=1, offset=2), (2, 3)),
}


def indices(device):
    return torch.tensor([[2, 0, 2, 1], [1, 1, 0, 2]], device=device)


def bind(name, device, dtype=torch.float64):
    """The case as a function of its float tensors, and some for it."""
    function, *shapes = CASES[name]
    i, j = indices(device)
    torch.manual_seed(0)
    tensors = [torch.randn(shape).to(device, dtype).requires_grad_() for shape in shapes]
    return lambda *tensors: function(i, j, *tensors), tensors
