"""Copies and pickles of plans and row-sparse arrays, and the room that results keep."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch

import samesum
from support import equal, same

COPIES = [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.pickles
def test_a_copied_plan_is_independent(put, duplicate):
    plan = samesum.Plan(put(np.int32([[1, 0, 1, 7], [2, 0, 2, 0]])), (2, 3), bounds="skip")
    other = duplicate(plan)
    assert repr(other) == repr(plan)
    plan.rebuild([[0] * 4] * 2)
    found = samesum.scatter_sum(put(np.float32([1, 2, 4, 8])), other, (2, 3), axis=(0, 1))
    equal(found, [[2, 0, 0], [0, 0, 5]])
    other.rebuild([[1] * 4, [0, 0, 0, 9]])
    equal(other.counts(), [[0, 0, 0], [3, 0, 0]])
    equal(plan.counts(), [[4, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(("index", "rows"), [(2, 3), ([], 0), ([-1, 5], 2**31 - 1), ([-1], 2**40)])
def test_a_copied_plan_keeps_its_device_and_its_rows(device, index, rows):
    plan = samesum.Plan(index, rows, bounds="wrap", device=device)
    other = copy.deepcopy(plan)
    assert other.device == device
    same(*(samesum.coalesce(each, [1.0], rows).rows for each in (other, plan)))


def test_a_broken_plan_is_not_copied_and_one_that_was_saved_stays_broken(put):
    plan = samesum.Plan(put(np.int32([1, 0])), 2)
    loaded = samesum.Plan.__new__(samesum.Plan)
    loaded.__setstate__(plan.__getstate__() | {"_keys": np.int32([2, 2])})
    for use in (lambda: plan.rebuild([1, 2]), lambda: copy.copy(plan), loaded.counts):
        with pytest.raises(IndexError):  # noqa: PT012
            use()
            samesum.synchronize()
    loaded.rebuild([1, 1])
    equal(loaded.counts(), [0, 2])


def test_a_saved_models_plan_follows_its_tensors(torch_device):
    model, file = torch.nn.Linear(1, 1), io.BytesIO()
    model.plan = samesum.Plan(torch.tensor([1, 1], device=torch_device), 2)
    torch.save(model, file)
    file.seek(0)
    loaded = torch.load(file, map_location="cpu", weights_only=False)
    equal(samesum.scatter_sum(torch.ones(2), loaded.plan, 2), [0, 2])


@pytest.mark.pickles
def test_a_pickle_holds_the_stored_rows_alone(put):
    ids = put(np.full(100_000, 2**40, np.int64) >> 10)
    x = samesum.coalesce(ids, put(np.ones((100_000, 8), np.float32)), 2**31)
    for each in (x, samesum.RowSparse(x.rows, x.values, x.shape)):
        saved = pickle.dumps(each)
        assert len(saved) < 3000
        loaded = pickle.loads(saved)
        same(loaded.values, x.values)
        equal(samesum.add_n([loaded]).rows, [2**30])
    assert copy.deepcopy(x).capacity == copy.copy(x).capacity == 100_000


@pytest.mark.pickles
def test_a_pickle_keeps_large_row_ids(put):
    x = samesum.RowSparse([2**40], put(np.float32([1])), (2**41,))
    equal(pickle.loads(pickle.dumps(x)).rows, [2**40])


def test_a_running_total_keeps_its_size(put):
    step = total = samesum.RowSparse(list(range(10)), put(np.ones(10, np.float32)), (10**9,))
    is_on_gpu = samesum.Plan(put(np.int32([0])), 1).device != "cpu"
    for _ in range(30):
        total = samesum.add_n([total.trimmed() if is_on_gpu else total, step])
    assert total.capacity <= 40
    assert total.trimmed().capacity == 10
    equal(total.values, [31] * 10)
