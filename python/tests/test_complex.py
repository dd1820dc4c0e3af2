"""Complex data: each part has the bits of the real call on that part."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck

import samesum
import samesum.testing
import samesum.torch as sst
from samesum import RowSparse
from support import noise, python, same, to_numpy
from torch_cases import CASES, indices

COMPLEX = [np.complex64, np.complex128]
SKETCH = samesum.Sketch(40, 5, seed=3, nnz=2)
I, J = np.random.default_rng(0).integers(0, 5, (2, 40))  # noqa: E741
W = np.random.default_rng(1).normal(size=(40, 2))

# A function of a converter for real operands, and of data of the given shapes.
CALLS = {
    "index_add": (lambda r, a, v: samesum.index_add(a, r(I), v, alpha=0.3), (5, 3), (40, 3)),
    "index_add-last": (lambda r, a, v: samesum.index_add(a, r(I), v, axis=-1), (3, 5), (40,)),
    "index_add-scalar": (lambda r, a, v: samesum.index_add(a, r(I), v), (5, 2), ()),
    "index_add-two-axes": (
        lambda r, a, v: samesum.index_add(a, r(np.stack([I, J])), v, axis=(-2, -1)),
        (2, 5, 5),
        (2, 40),
    ),
    "scatter_sum-scalar": (lambda r, v: samesum.scatter_sum(v, r(I), 6), ()),
    "scatter_sum-heads": (lambda r, v: samesum.scatter_sum(v, r(I), 6, weights=r(W)), (40, 2)),
    "scatter_sum-source": (
        lambda r, v: samesum.scatter_sum(v, r(I), 6, source=r(J), weights=r(W[:, :1])),
        (5,),
    ),
    "backward": (lambda r, g: samesum.index_add_backward(g, r(I), (40, 1), weights=r(W)), (5, 2)),
    "backward-scalar": (lambda r, g: samesum.index_add_backward(g, r(I), ()), (5, 3)),
    "gather": (lambda r, a: samesum.gather(a, r(I - 1), axis=-1, bounds="skip"), (3, 5)),
    "coalesce": (lambda r, v: samesum.coalesce(r(I * 2), v, 9).to_dense(), (40, 3)),
    "add_n": (lambda r, x, y: samesum.add_n([x, y, x], alpha=0.1), (3,), (3,)),
    "add_n-sparse": (
        lambda r, x, y: samesum.add_n([RowSparse([1, 2], x, (4,)), RowSparse([2], y, (4,))]).values,
        (2,),
        (1,),
    ),
    "count_sketch": (lambda r, x: samesum.count_sketch(x, r(I), r(W[:, 0]), 5), (3, 40)),
    "count_sketch_backward": (
        lambda r, g: samesum.count_sketch_backward(g, r(I), r(W[:, 0])),
        (5,),
    ),
    "apply": (lambda r, x: SKETCH.apply(x, axis=-2, offset=10), (30, 3)),
    "apply-sparse": (lambda r, x: SKETCH.apply(RowSparse([3, 9], x, (40, 2)), axis=0), (2, 2)),
    "transpose": (lambda r, y: SKETCH.transpose(y, axis=-1, length=7), (3, 5)),
    "empty": (lambda r, v: samesum.scatter_sum(v, r(I[:0]), 2), (0, 3)),
}


def draw(shape, dtype=np.complex64, seed=0):
    return noise(np.random.default_rng(seed), (*shape, 2), np.finfo(dtype).dtype).view(dtype)[
        ..., 0
    ]


def check_parts(name, dtype, put, put_data=None):
    function, *shapes = CALLS[name]
    data = [draw(shape, dtype, seed) for seed, shape in enumerate(shapes)]

    def real(x):
        return x.astype(np.finfo(dtype).dtype) if x.dtype.kind == "f" else x

    found = function(lambda x: put(real(x)), *map(put_data or put, data))
    assert type(found) is type(put(I))
    same(to_numpy(found).real, function(real, *(x.real for x in data)))
    same(to_numpy(found).imag, function(real, *(x.imag for x in data)))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", COMPLEX)
def test_each_part_has_the_real_calls_bits(put, name, dtype):
    def put_exactly(x):
        if "jax" not in type(put(I)).__module__:
            return put(x)
        with pytest.importorskip("jax").enable_x64(True):
            return put(x)

    check_parts(name, dtype, put_exactly)


def misaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


LAYOUTS = {
    "transposed": lambda x: np.array(x, order="F"),
    "strided": lambda x: np.stack([x, x], -1)[..., 1],
    "reversed": lambda x: np.array(x[::-1])[::-1] if x.ndim else x,
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "misaligned": misaligned,
}
LAZY = {
    "conj": lambda x: x.conj().resolve_conj().conj(),
    "neg": lambda x: torch._neg_view(-x),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_change_nothing(layout):
    for name in CALLS:
        check_parts(name, np.complex128, np.array, LAYOUTS[layout])
    table, values = draw((5, 3)), np.broadcast_to(draw((3,)), (40, 3))
    out = LAYOUTS[layout](table.copy())
    assert samesum.index_add(out, I, values, out=out) is out
    same(out.astype(np.complex64), samesum.index_add(table, I, values.copy()))


@pytest.mark.parametrize("lazy", LAZY)
def test_lazy_tensors_are_read_and_written_by_value(torch_device, lazy):
    def put(x):
        return torch.tensor(x, device=torch_device)

    for name in CALLS:
        check_parts(name, np.complex64, put, lambda x: LAZY[lazy](put(x)))
    table, values = draw((5, 3)), draw((40, 3))
    out = LAZY[lazy](put(table))
    samesum.index_add(out, put(I), put(values), out=out)
    same(out, samesum.index_add(table, I, values))


def test_outputs_and_plans_on_each_device(device):
    table, values = draw((5, 6)), draw((40, 3))
    expected = table.copy()
    expected[:, ::2] = samesum.index_add(table[:, ::2], I, values)
    plan = samesum.Plan(I, 5, device=device)
    samesum.scatter_sum(values, plan, 5, out=table[:, ::2], accumulate=True, dtype="complex64")
    same(table, expected)

    out = RowSparse(np.zeros(5, int), np.zeros((5, 3), np.complex64), (5, 3), count=0)
    assert samesum.coalesce(I, values, 5, out=out, device=device) is out
    added = out.add_to(draw((5, 3)), alpha=-0.5, device=device)
    same(added, samesum.index_add(draw((5, 3)), I, values, alpha=-0.5))


def test_literals_take_the_dtype_beside_them(put):
    table = put(np.zeros(2, np.complex64))
    same(samesum.index_add(table, [1, 1], 1 + 2j), np.complex64([0, 2 + 4j]))
    same(samesum.index_add(table, [1, 0], [1, 2.5]), np.complex64([2.5, 1]))
    same(samesum.index_add([1, 2], [1, 0], table), np.complex64([1, 2]))
    same(samesum.gather([1j], [0], weights=put(np.float32([2]))), np.complex64([2j]))


def test_literals_alone_decide_the_dtype():
    ids = [1, 1]
    same(samesum.scatter_sum([1, 2j], ids, 2, weights=[1, 2]), np.complex128([0, 1 + 4j]))
    same(samesum.scatter_sum(ids, ids, 2, dtype="complex64"), np.complex64([0, 2]))
    same(samesum.scatter_sum(np.complex64(1j), ids, 2), np.complex64([0, 2j]))
    same(samesum.index_add([1, 2], ids, 1j), np.complex128([1, 2 + 2j]))
    same(samesum.add_n([[1], [1j]]), np.complex128([1 + 1j]))
    same(RowSparse([1], [1j], (2,)).to_dense(), np.complex128([0, 1j]))


def test_results_compare_with_literals():
    samesum.testing.assert_close(np.complex64([1j, 2]), [1j, 2])
    samesum.testing.assert_close(np.complex64([1, 2]), [1, 2])
    with pytest.raises(AssertionError, match="the dtypes differ"):
        samesum.testing.assert_close(np.float32([1]), [1 + 1j])


def test_an_infinite_part_leaves_the_other_alone():
    found = samesum.scatter_sum([complex(np.inf, 1)], [0], 1, weights=[2], alpha=2)
    same(found, np.array([complex(np.inf, 4)]))


@pytest.mark.pickles
def test_row_sparse_arrays_are_copied_and_pickled(put):
    x = samesum.coalesce(put(I), put(draw((40, 3))), 9)
    for other in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x), x.trimmed()):
        same(other.to_dense(), x.to_dense())


def test_the_command_saves_and_loads(tmp_path):
    values = draw((40, 3), np.complex128)
    np.save(tmp_path / "values.npy", values)
    run = ("-m", "samesum", "run", "-d", "cpu")
    arguments = I.tolist(), tmp_path / "values.npy", 9, "--save", tmp_path / "sums.npz"
    done = python(*run, "coalesce", *arguments)
    assert done.returncode == 0, done.stderr
    done = python(*run, "add_n", *[tmp_path / "sums.npz"] * 2, "--save", tmp_path / "twice.npz")
    assert done.returncode == 0, done.stderr
    same(np.load(tmp_path / "twice.npz")["values"], 2 * samesum.coalesce(I, values, 9).values)


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"weights": np.complex64([1, 1])}, TypeError, "weights is c64, but must be real"),
        ({"weights": [1j, 1]}, TypeError, "weights is c64, but must be real"),
        ({"alpha": 1j}, TypeError, "alpha is c64, but must be real"),
        ({"alpha": np.array(1j)}, TypeError, "alpha is c128, but must be real"),
        ({"index": np.complex64([0, 1])}, TypeError, "index is c64"),
        ({"values": np.float32([1, 2])}, TypeError, "out is c64, but f32 data"),
        ({"values": np.complex128([1, 2])}, TypeError, "out is c64, but c128 data"),
        ({"values": ["a", "b"]}, TypeError, "values does not hold numbers"),
        ({"a": np.zeros(3, np.float32)}, TypeError, "a is f32, not c64"),
        ({"a": draw((4,))}, ValueError, r"out has shape \(3,\), but the result has \(4,\)"),
        ({"values": draw((3,))}, ValueError, r"shape \(3\), which does not broadcast to \(2\)$"),
        ({"values": draw((1, 1, 2))}, ValueError, r"values has shape \(1, 1, 2\), which"),
        ({"values": draw((1,) * 16)}, ValueError, "values has rank 16"),
        ({"weights": np.ones((2, 2), np.float32)}, ValueError, r"weights has shape \(2, 2\), not"),
        ({"axis": 1}, ValueError, r"axis is 1, outside -1\.\.0"),
        ({"index": [[0, 1], [0, 1]], "axis": (0, 1)}, ValueError, "axis is 1"),
        ({"index": [0, 3]}, IndexError, r"index\[1\] is 3"),
    ],
)
def test_bad_input_raises_and_leaves_out_as_it_was(change, kind, message):
    out = draw((3,))
    good = {"a": draw((3,)), "index": [0, 1], "values": draw((2,))}
    with pytest.raises(kind, match=message):
        samesum.index_add(**good | change, out=out)
    same(out, draw((3,)))


def test_what_has_no_complex_meaning_is_refused(put):
    z, ids = put(draw((2,))), [0, 1]
    for message, call in [
        ("square_sum: x is c64, but must be real", lambda: samesum.square_sum(z)),
        ("gather_dot: a is c64, but must be real", lambda: samesum.gather_dot(z, ids, z)),
        ("s is c64, but must be real", lambda: samesum.count_sketch(z, ids, z, 2)),
        ("out is f32, but c64 data", lambda: samesum.gather(z, ids, dtype="float32")),
        ("out is f32, but c64 data", lambda: samesum.index_add(z.real, ids, 1j)),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
    same(samesum.gather(put(np.float32([1, 2])), ids, dtype="complex64"), np.complex64([1, 2]))


REAL_ONLY = ("gather_dot", "square_sum", "scatter_max", "scatter_min")
LINEAR = [name for name in CASES if not name.startswith(REAL_ONLY)]
each_case = pytest.mark.parametrize("name", LINEAR)


def bind(name, device, dtype=torch.complex128):
    """As in torch_cases.py. A case's second tensor is its real weights, or else more data."""
    function, *shapes = CASES[name]
    second = (
        dtype if name.startswith(("index_add", "add_", "scatter_mean-out")) else dtype.to_real()
    )
    torch.manual_seed(0)
    tensors = [torch.randn(n, dtype=t) for n, t in zip(shapes, (dtype, second), strict=False)]
    i, j = indices(device)
    return lambda *xs: function(i, j, *xs), [x.to(device).requires_grad_() for x in tensors]


@each_case
def test_tensors_parts_have_the_real_calls_bits(torch_device, name):
    function, tensors = bind(name, torch_device, torch.complex64)
    for part in (torch.real, torch.imag):
        parts = [part(x.conj()) if x.is_complex() else x for x in tensors]
        same(part(function(*(x.conj() for x in tensors))), function(*parts))


@each_case
def test_gradcheck_passes_in_both_modes_and_with_batches(torch_device, name):
    function, tensors = bind(name, torch_device)

    def conjugated(*tensors):  # whose gradient arrives as a lazy view
        return function(*(x.conj() for x in tensors)).conj()

    batches = {"check_batched_grad": True}
    assert gradcheck(
        function, tensors, check_forward_ad=True, check_batched_forward_grad=True, **batches
    )
    assert gradgradcheck(function, tensors, check_fwd_over_rev=True, **batches)
    assert gradcheck(conjugated, tensors, check_forward_ad=True)


@each_case
def test_vmap_has_the_bits_of_a_loop(torch_device, name):
    (function, *_), (_, tensors) = CASES[name], bind(name, torch_device)
    i, j = indices(torch_device), indices(torch_device).flip(0, 1)
    batches = [torch.stack([x, 3 * x], -1).detach() for x in tensors]

    def everything(i, j, *tensors):
        result, pull_back = func.vjp(lambda *xs: function(i, j, *xs), *tensors)
        _, tangent = func.jvp(lambda *xs: function(i, j, *xs), tensors, tensors)
        return result, tangent, *pull_back(result)

    found = func.vmap(everything, (0, 0, *[-1] * len(tensors)))(i, j, *batches)
    for n in range(2):
        looped = everything(i[n], j[n], *(x[..., n] for x in batches))
        for batch, expected in zip(found, looped, strict=True):
            same(batch[n], expected)


def test_every_function_compiles_into_one_graph(torch_device):
    cases = [bind(name, torch_device, torch.complex64) for name in LINEAR]
    inputs = [x for _, tensors in cases for x in tensors]

    def everything():
        return [function(*tensors) for function, tensors in cases]

    def with_gradients(results):
        return *results, *torch.autograd.grad(results, inputs, results)

    compiled = torch.compile(everything, fullgraph=True, backend="aot_eager")
    for pair in zip(with_gradients(compiled()), with_gradients(everything()), strict=True):
        same(*pair)


def test_an_embedding_has_a_sparse_gradient(torch_device):
    weight = torch.tensor(draw((5, 3)), device=torch_device, requires_grad=True)
    grad = torch.tensor(draw((40, 3)), device=torch_device)
    sst.embedding(torch.tensor(I, device=torch_device), weight, sparse=True).backward(grad)
    same(weight.grad.to_dense(), samesum.scatter_sum(draw((40, 3)), I, 5))


def test_tensors_refuse_complex_factors():
    z, ids = torch.tensor(draw((2,)), requires_grad=True), torch.tensor([0, 1])
    for name, call in [
        ("weights", lambda: sst.aggregate(z, ids, 2, weights=z)),
        ("alpha", lambda: sst.index_add(z, 0, ids, z, alpha=1j)),
        ("s", lambda: sst.count_sketch(z, ids, z, 2)),
        ("x", lambda: sst.square_sum(z)),
        ("a", lambda: sst.gather_dot(z, ids, z)),
    ]:
        with pytest.raises(TypeError, match=f"[ _]{name} .* real"):
            call()
