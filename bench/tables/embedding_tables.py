"""A training step of many embedding tables: the forward, the backward and the update."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

import samesum.torch
from bench import data
from bench.cases import Case
from bench.libraries import Job
from bench.runner import Problem

RATE, EPS = 0.01, 1e-3
BATCH_SECONDS = 0.02
RULES = ("SGD", "Adagrad", "RowwiseAdagrad", "Adam")
_OF_TORCH = {"SGD": "SGD", "Adagrad": "Adagrad", "Adam": "SparseAdam"}
_OF_FBGEMM = {"SGD": "SGD", "Adagrad": "ADAGRAD", "RowwiseAdagrad": "ROWWISE_ADAGRAD"}

# A name, the tables, their rows and width, the batch, the ids of a bag, and the power law.
_SHAPES = (
    ("eight-tables", 8, 250_000, 64, 8192, 20, 1.05),
    ("four-tables", 4, 250_000, 64, 4096, 20, 1.05),
    ("many-narrow", 26, 100_000, 16, 4096, 8, 1.05),
    ("wide-uniform", 4, 200_000, 256, 2048, 32, 0),
    ("one-hot", 26, 100_000, 64, 8192, 1, 1.05),
)


def cases(scale: float) -> list[Case]:
    return [
        Case(
            "embedding_tables",
            name,
            "all",
            inputs=tables,
            rows=int(rows * scale) + 1,
            width=width,
            samples=(samples := int(batch * scale) + 1),
            n=samples * bag,
            zipf=zipf,
        )
        for name, tables, rows, width, batch, bag, zipf in _SHAPES
    ]


class Batch(NamedTuple):
    case: Case
    weight: Tensor
    ids: Tensor
    offsets: Tensor
    grad: Tensor

    @property
    def rows(self) -> Tensor:
        """The ids among all the tables' rows."""
        starts = torch.arange(self.case.inputs, device=self.ids.device) * self.case.rows
        return self.ids + starts.repeat_interleave(self.case.n)


def draw(case: Case) -> Batch:
    return Batch(
        case,
        torch.randn(case.inputs * case.rows, case.width),
        torch.cat([data.index(case) for _ in range(case.inputs)]),
        torch.arange(case.inputs * case.samples + 1) * (case.n // case.samples),
        torch.randn(case.samples, case.inputs, case.width),
    )


def _training(tables: list[Tensor], kind: Any, rule: str, backward: Callable[[], object]) -> Job:
    optimiser = kind(tables, lr=RATE, **({} if rule == "SGD" else {"eps": EPS}))

    def step() -> list[Tensor]:
        backward()
        optimiser.step()
        optimiser.zero_grad()
        return tables

    return Job(step, can_be_captured=False)


def ours(x: Batch, rule: str) -> Job:
    bags = samesum.torch.EmbeddingBags([x.case.rows] * x.case.inputs, x.case.width, device="meta")
    bags.weight = torch.nn.Parameter(x.weight.clone())
    kind = getattr(samesum.torch.optim, rule)
    return _training([bags.weight], kind, rule, lambda: bags(x.ids, x.offsets).backward(x.grad))


def stock(x: Batch, rule: str, is_joined: bool) -> Job:
    """With a sparse ``embedding_bag`` for each table, or one for them all."""
    if rule not in _OF_TORCH:
        raise NotImplementedError(f"PyTorch has no {rule}")
    count = 1 if is_joined else x.case.inputs
    tables = [each.clone().requires_grad_() for each in x.weight.chunk(count)]
    ids = (x.rows if is_joined else x.ids).chunk(count)
    grads = x.grad.transpose(0, 1).flatten(0, 1).chunk(count)
    pool = functools.partial(
        torch.nn.functional.embedding_bag,
        offsets=x.offsets[: len(grads[0])],
        mode="sum",
        sparse=True,
    )
    kind = getattr(torch.optim, _OF_TORCH[rule])
    return _training(
        tables, kind, rule, lambda: torch.autograd.backward(list(map(pool, ids, tables)), grads)
    )


def fbgemm(x: Batch, rule: str) -> Job:
    """Its backward makes the update."""
    ops = importlib.import_module("fbgemm_gpu.split_table_batched_embeddings_ops_training")
    if rule not in _OF_FBGEMM or x.weight.is_cuda:
        raise NotImplementedError("it is timed on the CPU, where it has no Adam")
    table = (x.case.rows, x.case.width, ops.EmbeddingLocation.HOST, ops.ComputeDevice.CPU)
    bags = ops.SplitTableBatchedEmbeddingBagsCodegen(
        [table] * x.case.inputs,
        optimizer=getattr(ops.OptimType, f"EXACT_{_OF_FBGEMM[rule]}"),
        learning_rate=RATE,
        eps=EPS,
        device="cpu",
    )
    tables = bags.split_embedding_weights()
    for own, given in zip(tables, x.weight.chunk(x.case.inputs), strict=True):
        own.copy_(given)

    def step() -> Any:
        bags(x.ids, x.offsets).backward(x.grad.flatten(1))
        return tables

    return Job(step, can_be_captured=False)


def _first_step(x: Batch, rule: str) -> Tensor:
    per_id = x.grad.double().transpose(0, 1).flatten(0, 1).repeat_interleave(x.offsets.diff(), 0)
    g = torch.zeros_like(x.weight, dtype=torch.float64).index_add_(0, x.rows, per_id)
    if rule == "RowwiseAdagrad":
        g /= g.square().mean(1, keepdim=True).sqrt() + EPS
    elif rule != "SGD":
        g /= g.abs() + EPS / (0.001**0.5 if rule == "Adam" else 1)
    return x.weight - RATE * g


def problems(case: Case) -> list[Problem]:
    x = draw(case)
    return [
        Problem(
            rule,
            {
                "samesum": functools.partial(ours, x, rule),
                "torch": functools.partial(stock, x, rule, False),
                "torch, one table": functools.partial(stock, x, rule, True),
                "FBGEMM": functools.partial(fbgemm, x, rule),
            },
            functools.partial(_first_step, x, rule),
            torch.float32,
            case.n,
            read=lambda tables: torch.cat([each.detach() for each in tables]),
            batch_seconds=BATCH_SECONDS,
        )
        for rule in RULES
    ]
