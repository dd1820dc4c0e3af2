"""Sums over Gloo, between processes on this machine."""

import copy
import itertools
import multiprocessing
import os
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch.overrides import TorchFunctionMode

import samesum
from float_modes import MODES, float_mode
from samesum import Accumulator
from samesum.distributed import HookState, all_reduce, average_gradient, coalesce, exact_hook
from samesum.distributed._messages import condensed
from samesum.torch import EmbeddingBags, optim
from support import noise, same

SHAPE = (2**40, 3)
EMPTY_RANK = 1


def gradient(rank, dtype=torch.float32, empty=EMPTY_RANK):
    """Padded, and sharing most of its rows with the other ranks'."""
    rng = np.random.default_rng(rank)
    entries = 0 if rank == empty else 300
    ids, values = rng.integers(0, 200, entries) << 32, noise(rng, (entries, SHAPE[1]))
    return samesum.coalesce(torch.tensor(ids), torch.tensor(values).to(dtype), SHAPE[0])


def check_sum(inputs, rank, group=None, **options):
    same_rows(all_reduce(inputs[rank], group, **options), samesum.add_n(inputs, **options))


def same_rows(found, expected):
    assert found.shape == expected.shape
    same(found.rows, expected.rows)
    same(found.values, expected.values)


def hard_entries(dtype, device="cpu"):
    """Rows 0 to 5 are hot: plain, cancelling, over the whole range, overflowing on the way or in
    the end, and infinite. The others have an entry or two."""
    rng, info = np.random.default_rng(0), torch.finfo(dtype)
    index = np.concatenate([np.arange(6).repeat(100), rng.integers(6, 90, 100)])
    values = noise(rng, (7, 100, 3), np.float64)
    values[1, 50:] = -values[1, :50]
    exponents = rng.integers(np.log2(info.tiny) - 8, np.log2(info.max) - 4, (50, 3))
    values[2, :50] = np.ldexp(rng.normal(size=(50, 3)), exponents)
    values[2, 50:] = np.where(abs(values[2, :50]) > 1e-3, -values[2, :50], 0)
    values[3, :40], values[3, 40:80], values[4, :40] = info.max, -info.max, info.max
    values[5, 0], values[5, 99] = (np.inf, np.inf, np.nan), (np.inf, -np.inf, 1)
    return torch.tensor(index, device=device), torch.tensor(values).view(-1, 3).to(device, dtype)


def deals(n, group):
    """This rank's shares of n things: in stretches, at random, and with all on the last rank."""
    rank, ranks = dist.get_rank(group), dist.get_world_size(group)
    order = np.random.default_rng(ranks).permutation(n)
    everything = order if rank == ranks - 1 else order[:0]
    return map(
        torch.tensor, [np.array_split(range(n), ranks)[rank], order[rank::ranks], everything]
    )


def check_entries(dtype, group, device="cpu"):
    index, values = hard_entries(dtype, device)
    expected = samesum.coalesce(index, values, 90, exact=True, alpha=0.3)
    whole = Accumulator.like(expected)
    whole.add(index, values)
    for mine in deals(len(index), group):
        same_rows(coalesce(index[mine], values[mine], 90, group, alpha=0.3), expected)
        total = Accumulator.like(expected)
        total.add(index[mine], values[mine])
        before = total.limbs.clone()
        same(all_reduce(total, group).limbs, whole.limbs)
        same(total.limbs, before)


def check_bounds(group):
    index, values = hard_entries(torch.bfloat16)
    index, mine = index.int() - 3, next(deals(len(index), group))
    for bounds, rows in ("skip", 50), ("wrap", 90):
        options = {"bounds": bounds, "dtype": torch.float32}
        expected = samesum.coalesce(index, values, rows, exact=True, **options)
        same_rows(coalesce(index[mine], values[mine], rows, group, **options), expected)


def check_numpy_accumulators(group):
    total, flat = Accumulator.like(np.zeros(2)), Accumulator.like(np.zeros((2, 0)))
    same(all_reduce(total, group).result(), np.zeros(2))
    total.add([1], [-1.5])
    same(all_reduce(total, group).result(), np.array([0, -1.5 * dist.get_world_size(group)]))
    same(all_reduce(flat, group).limbs, flat.limbs)


def check_tensors(dtype, group, device="cpu"):
    rank, ranks = dist.get_rank(group), dist.get_world_size(group)
    index, values = hard_entries(dtype, device)
    dense = [values[k::20].T for k in range(20)]
    sparse = [samesum.coalesce(index[k::20], values[k::20], 2**40) for k in range(20)]
    for mine in list(deals(20, group))[:2]:
        for addends, expect in (dense, same), (sparse, same_rows):
            found = all_reduce([addends[k] for k in mine], group, exact=True, alpha=0.3)
            expect(found, samesum.add_n(addends, exact=True, alpha=0.3))
    for exact in False, True:
        same(all_reduce(dense[rank], group, exact=exact), samesum.add_n(dense[:ranks], exact=exact))
    for shape in (), (0, 2):
        ones = torch.ones(shape, dtype=dtype, device=device)
        same(all_reduce(ones, group, exact=True), ones * ranks)


def check_hook(group, device="cpu"):
    """The table's gradient is the batch's weights, and so is the same however they are dealt."""
    index, weights = (part[600:] for part in hard_entries(torch.float32, device))
    shares = list(np.array_split(range(100), dist.get_world_size(group)))
    mine = torch.tensor(shares[dist.get_rank(group)])
    for sparse, state in (True, HookState(group, alpha=0.01)), (False, group):
        table = torch.nn.Embedding(90, 3, sparse=sparse, device=device)
        if not sparse:  # so that a rank's own gradient is no sum
            index = torch.arange(100, device=device) % 90
            weights = weights * (torch.arange(100, device=device) < 90)[:, None]
        model = torch.nn.parallel.DistributedDataParallel(table, process_group=group)
        model.register_comm_hook(state, exact_hook)
        (model(index[mine]) * weights[mine]).sum().backward()
        alpha = 0.01 if sparse else 1 / len(shares)
        expected = samesum.scatter_sum(weights, index, 90, exact=True, alpha=alpha)
        same(table.weight.grad.to_dense(), expected)


def check_exact_sums(group, device="cpu"):
    for dtype in torch.bfloat16, torch.float32, torch.float64:
        check_entries(dtype, group, device)
    check_tensors(torch.float32, group, device)
    check_hook(group, device)


def bucket(gradient):
    return SimpleNamespace(buffer=lambda: gradient)


def check_refusals(rank):
    is_odd, ones = rank == 1, torch.ones(2, SHAPE[1])
    unsorted, total = samesum.RowSparse([5, 2], ones, SHAPE), Accumulator.like(ones)
    for call in (
        lambda: all_reduce(unsorted if is_odd else gradient(rank)),
        lambda: all_reduce([ones, ones[:1] if is_odd else ones], exact=True),
        lambda: all_reduce([ones] * (1 + is_odd)),
        lambda: all_reduce(total, alpha=1 + is_odd),
        lambda: coalesce(torch.tensor([0, 4 + is_odd]), ones, 5),
        lambda: coalesce(torch.tensor([0] * (2 + is_odd)), ones, 5),
        lambda: all_reduce(None if is_odd else ones),
        lambda: all_reduce([] if is_odd else ones),
        lambda: all_reduce(ones.numpy() if is_odd else ones),
        lambda: all_reduce(ones.to("meta") if is_odd else ones),
        lambda: all_reduce(ones, alpha=10**400 if is_odd else 1),
        lambda: all_reduce(total, alpha=ones if is_odd else 1),
        lambda: coalesce([0, 1] if is_odd else torch.tensor([0, 1]), ones, 5),
        lambda: exact_hook(HookState(alpha="half" if is_odd else 1), bucket(ones)),
        lambda: exact_hook(None, bucket(ones.to_sparse(1 + is_odd))),
    ):
        with pytest.raises(ValueError, match="rank 1 has a bad input"):
            call()
        assert all_reduce(torch.tensor(100 * (rank + 1))) == 600
    for call in (
        lambda: all_reduce(gradient(rank, torch.float64 if is_odd else torch.float32)),
        lambda: all_reduce(ones, exact=is_odd),
        lambda: exact_hook(HookState(alpha=1 + is_odd), bucket(ones)),
        lambda: all_reduce(total if is_odd else ones),
        lambda: all_reduce(Accumulator.like(ones.T) if is_odd else total),
        lambda: coalesce(torch.tensor([0, 1]), ones, 5 + is_odd),
    ):
        with pytest.raises(ValueError, match="ranks 0 and 1 differ"):
            call()
    total.limbs[-1] = 2**41
    with pytest.raises(ValueError, match="but holds"):
        all_reduce(total)


class RunsOut(TorchFunctionMode):
    """Lets so many of the tensors that hold entries or sums be made, and then no more."""

    def __init__(self, allowed):
        super().__init__()
        self.allowed = allowed

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in ("new_empty", "new_zeros", "empty", "cat", "nonzero"):
            self.allowed -= 1
            if self.allowed < 0:
                raise MemoryError("no room")
        return function(*args, **kwargs or {})


def check_failures_at_every_stage(rank):
    index, values = torch.tensor([1] * 16 + [2]), torch.ones(17, 2)
    rows, total = gradient(rank), Accumulator.like(values)
    for call in (
        lambda: all_reduce(values),
        lambda: all_reduce(rows),
        lambda: all_reduce(total),
        lambda: coalesce(index, values, 3),
        lambda: exact_hook(None, bucket(values)),
    ):
        for allowed in itertools.count():
            try:
                with RunsOut(allowed if rank == 1 else 1000):
                    call()
                break
            except ValueError as error:
                message = str(error)
            assert "rank 1 has a bad input, or failed" in message
            assert ("no room" in message) == (rank == 1)
        assert allowed >= 3
        assert all_reduce(torch.tensor(allowed)) == 3 * allowed
    interrupt = mock.Mock(side_effect=KeyboardInterrupt) if rank == 1 else samesum.add_n
    with (
        mock.patch("samesum.add_n", interrupt),
        pytest.raises(KeyboardInterrupt if rank == 1 else ValueError),
    ):
        all_reduce(values)
    assert all_reduce(torch.tensor(rank)) == 3


def check_float_modes(rank):
    """Only some ranks change their mode. Row 0 sums to a subnormal rest, row 1 to a subnormal."""
    index = torch.arange(2).repeat_interleave(16)
    for dtype, mode in itertools.product((torch.bfloat16, torch.float32, torch.float64), MODES):
        tiny, one = torch.finfo(dtype).tiny / 64, (1, -1, 0)[rank]
        values = torch.tensor([one] + [tiny] * 31, dtype=dtype)

        def sums(values=values):
            hooked = exact_hook(None, bucket(values))
            return coalesce(index, values, 2).values, all_reduce(values), hooked.value()

        expected = sums()
        assert expected[0].tolist() == [45 * tiny, 48 * tiny]
        with float_mode(mode if rank < 2 else None):
            found = sums()
        for ours, theirs in zip(found, expected, strict=True):
            same(ours, theirs)


def check_sums_in_rank_order(group):
    rank, ranks = dist.get_rank(group), dist.get_world_size(group)
    everyone = range(ranks)
    check_sum([gradient(r) for r in everyone], rank, group)
    check_sum([gradient(r, empty=None) for r in everyone], rank, group)
    check_sum([gradient(r, empty=r) for r in everyone], rank, group)
    halves = [gradient(r, torch.bfloat16, empty=None) for r in everyone]
    check_sum(halves, rank, group, alpha=1 / ranks, dtype=torch.float32)
    check_sum(halves, rank, group, exact=True)


def check_replicas(group, device="cpu"):
    """Each equals one process that runs every rank's backward in turn. One rank rests each step."""
    rank, ranks = dist.get_rank(group), dist.get_world_size(group)
    torch.manual_seed(0)
    replica = EmbeddingBags([30, 9], 4, dtype=torch.bfloat16).to(device)
    alone = copy.deepcopy(replica)
    optimisers = [optim.Adam(x.parameters(), lr=0.1) for x in (replica, alone)]
    for step in range(4):
        for each in set(range(ranks)) - {step}:
            n = 10 * (each + 1)
            ids, offsets = torch.randint(9, (n,)).to(device), torch.arange(0, n + 1, 5).to(device)
            weights = torch.randn(n).to(device) if each == 1 else None
            for bags in (replica, alone)[each != rank :]:
                bags(ids, offsets, weights).square().sum().backward()
        average_gradient(replica, group)
        if alone.weight.grad is not None:
            alone.weight.grad.mul_(1 / ranks)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        same(replica.weight.detach(), alone.weight.detach())
    if ranks > 1:
        with pytest.raises(ValueError, match="differ in shape"):
            average_gradient(EmbeddingBags([3 + rank], 4), group)
    wrapped = torch.nn.parallel.DistributedDataParallel(replica, process_group=group)
    with pytest.raises(TypeError, match="average_gradient in place of DDP"):
        wrapped(torch.tensor([1, 2]).to(device), torch.arange(3).to(device)).sum().backward()


def worker(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", timedelta(seconds=120), 3, rank)
    check_refusals(rank)
    check_failures_at_every_stage(rank)
    check_float_modes(rank)
    ends, middle = dist.new_group([0, 2]), dist.new_group([1])
    for group in None, middle if rank == 1 else ends:
        check_sums_in_rank_order(group)
        check_exact_sums(group)
        check_bounds(group)
        check_numpy_accumulators(group)
        check_replicas(group)
    dist.destroy_process_group()


def test_groups_of_1_2_and_3_ranks_get_the_bits_of_one_call(tmp_path):
    # Imports PyTorch, and what DistributedDataParallel needs of it, only once.
    multiprocessing.set_forkserver_preload(["samesum.distributed", "torch._dynamo"])
    torch.multiprocessing.start_processes(
        worker, (tmp_path / "store",), 3, start_method="forkserver"
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_a_hot_row_travels_as_a_few_terms_with_the_same_exact_sum(dtype, torch_device):
    index, values = hard_entries(dtype, torch_device)
    rows, terms = condensed(index, values)
    counts = rows.bincount().tolist()
    assert counts[0] <= 5
    assert counts[1] == 1
    assert counts[4:] == index.bincount().tolist()[4:]
    before, after = (Accumulator.like(values[:90]) for _ in range(2))
    before.add(index, values)
    after.add(rows, terms)
    same(after.limbs[:-1], before.limbs[:-1])


def test_a_hot_row_keeps_its_subnormal_terms_on_threads_that_flush():
    index, values = torch.zeros(16, dtype=torch.int64), torch.tensor([1.0] + [2.0**-149] * 15)
    with float_mode("flushing"):
        _, terms = condensed(index, values)
    assert terms.tolist() == [1, 15 * 2.0**-149]


def test_gpu_gradients_go_through_nccl(cuda, tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    dist.init_process_group("nccl", f"file://{tmp_path}/store", world_size=1, rank=0)
    try:
        x = gradient(0, torch.bfloat16)
        check_sum([samesum.RowSparse(x.rows.to(cuda), x.values.to(cuda), SHAPE)], 0, alpha=0.3)
        for bad in None, torch.ones(2):
            with pytest.raises(ValueError, match="rank 0 has a bad input"):
                all_reduce(bad)
        check_exact_sums(None, cuda)
        check_replicas(None, cuda)
    finally:
        dist.destroy_process_group()
