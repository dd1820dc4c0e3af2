"""NumPy, PyTorch, CuPy, JAX and pyopencl arrays, on the host and on the GPU."""

import numpy as np
import pytest
import torch

import samesum
from support import bfloat16, equal, noise, output_of, rule_index_add, same, to_numpy


def assert_beside(result, array):
    assert type(result) is type(array)
    place = "queue" if hasattr(array, "queue") else "device"
    assert getattr(result, place) == getattr(array, place)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_results_are_of_the_same_library_and_have_the_same_bits(put, dtype):
    rng = np.random.default_rng(0)
    case = noise(rng, (5, 8), dtype), rng.integers(0, 5, 300), noise(rng, (300, 8), dtype)
    a, index, values = map(put, case)
    found = samesum.index_add(a, index, values)
    assert_beside(found, a)
    same(found, rule_index_add(*case))
    same(a, case[0])


def test_lists_and_other_index_types_join_the_arrays(put):
    table = put(np.zeros((2, 3), np.float32)).T
    for index in ([2, 2], put(np.uint8([2, 2])), put(np.uint64([2, 2]))):
        found = samesum.index_add(table, index, [1, 2], weights=[1, 0.5], alpha=2)
        equal(found, [[0, 0], [0, 0], [3, 6]])


def test_row_sparse_results_keep_64_bit_ids(put):
    values = put(np.float32([[1], [3], [4]]))
    grad = samesum.coalesce([2**39, 5, 5], values, 2**40)
    total = samesum.add_n([grad, samesum.RowSparse(put(np.int32([5])), values[:1], grad.shape)])
    assert_beside(total.values, values)
    same(total.rows, np.array([5, 2**39]))
    equal(total.values, [[8], [1]])


def test_each_scalar_result_has_its_own_memory(put):
    totals = [samesum.square_sum(put(np.float32([[x]]))) for x in (2, 3)]
    assert [float(to_numpy(total)) for total in totals] == [4, 9]


def test_plans_sketches_and_comparisons_take_every_library(put):
    x, sketch = np.float32([[1, 2], [3, 4], [5, 6]]), samesum.Sketch(3, 2, seed=1)
    plan = samesum.Plan(put(np.int32([1, 1, 0])), 2)
    equal(samesum.scatter_sum(put(x), plan, 2), [[5, 6], [4, 6]])
    assert_beside(plan.counts(), put(x))
    same(sketch.apply(put(x), axis=0), sketch.apply(x, axis=0))
    assert samesum.compare(put(x), put(x + np.float32([0, 1]))).mismatches == 3


def test_a_bad_index_is_raised_once_and_the_next_call_works(put):
    table = put(np.float32([1, 2]))
    with pytest.raises(IndexError, match=r"gather: index\[0\] is 2, outside 0\.\.1"):
        _ = samesum.gather(table, [2]), samesum.synchronize()
    equal(samesum.gather(table, [1]), [2])


def test_host_arrays_of_several_libraries_mix_and_run_on_any_device(device):
    table = torch.zeros(4, 2, dtype=torch.bfloat16)
    view = table[::2]
    samesum.index_add(view, np.array([1]), np.ones(2, bfloat16), out=view, device=device)
    equal(table, [[0, 0], [0, 0], [1, 1], [0, 0]])


def test_jax_arrays_are_never_written():
    table = pytest.importorskip("jax.numpy").zeros(2)
    with pytest.raises(ValueError, match="out is read-only"):
        samesum.index_add(table, [0], 1, out=table)


def test_a_lazily_negated_tensor_has_its_sign(torch_device):
    negated = torch.tensor([1 + 2j], device=torch_device).conj().imag
    equal(samesum.gather(negated, [0]), [-2])


@pytest.mark.parametrize(
    ("index", "options"),
    [
        (torch.tensor([2, 0, 2]), {}),
        (torch.tensor([2, -1, 2], dtype=torch.int32), {"axis": 1, "alpha": 0.1, "bounds": "wrap"}),
        (torch.tensor([2, 7, 2], dtype=torch.uint8), {"axis": -1, "bounds": "skip"}),
    ],
)
def test_tensors_get_the_same_bits_in_place(torch_device, index, options):
    a, values = torch.randn(2, 3, 3, device=torch_device)
    index = index.to(torch_device)
    expected = samesum.index_add(a, index, values, **options)
    assert samesum.index_add(a, index, values, out=a, **options) is a
    same(a, expected)


def test_tensors_get_the_same_care_in_place():
    a, index, weight = torch.ones(1), torch.tensor([0]), torch.ones(1, requires_grad=True)
    with pytest.raises(TypeError, match="values requires grad"):
        samesum.index_add(a, index, weight, out=a)
    with pytest.raises(ValueError, match="axis is 1"):
        samesum.index_add(a, index, torch.ones(1), axis=1, out=a)
    equal(samesum.index_add(a, index, torch.tensor([2j]).conj().imag, out=a), [-1])
    loss = (a * weight).sum()
    samesum.index_add(a, index, torch.ones(1), out=a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_gradient_is_never_dropped_in_silence():
    weight = torch.nn.Parameter(torch.ones(2))
    with pytest.raises(TypeError, match="a requires grad"):
        samesum.gather(weight, [0])
    assert samesum.allclose(weight, 1)
    loss = (weight * weight).sum()
    with torch.no_grad():
        samesum.index_add(weight, [0], 1, out=weight)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("tensor", [torch.ones(2, device="meta"), torch.ones(2).to_sparse()])
def test_tensors_without_dense_memory_are_refused(tensor):
    with pytest.raises(TypeError, match=r"an array is|a is not dense"):
        samesum.gather(tensor, torch.tensor([0]))


def test_a_tensor_too_large_is_a_memory_error(torch_device):
    with pytest.raises(MemoryError):
        samesum.scatter_sum(torch.ones(1, device=torch_device), [0], 2**56)


def test_numpy_is_the_only_library_imported():
    code = """
        import sys, samesum, samesum.testing
        samesum.index_add([0.0], [0], [1.0])
        print({"torch", "jax", "cupy", "ml_dtypes", "scipy"} & set(sys.modules))
    """
    assert output_of(code) == "set()"
