"""Optimisers for embedding tables, with the same bits on every device.

They take the gradient of a `samesum.torch.EmbeddingBags`, the sparse one of an ``nn.Embedding`` or
``nn.EmbeddingBag``, or a dense one. Each is `samesum.update`, so ``weight_decay`` too reaches only
the rows that have a gradient. ``seed`` is that of the stochastic rounding of half tables, plus each
parameter's number; None rounds to nearest.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

import samesum
from samesum._core import in_modes
from samesum._operations.update import Rule
from samesum._torch_private.autograd import OFF
from samesum.torch._operators.definitions import accumulator
from samesum.torch._switch.coverage import switches
from samesum.torch._tables.gradient import BagGradient

__all__ = ["SGD", "Adagrad", "Adam", "RowwiseAdagrad", "clip_grad_norm_"]


def _unsummed(grad: Tensor) -> tuple[Tensor, dict[str, Any]]:
    """Its values, and the arguments by which `samesum.coalesce` would sum them, if it is sparse."""
    if isinstance(grad, BagGradient):
        index, source, weights, values = grad.entries()
        return values, {"index": index, "source": source, "weights": weights}
    if not grad.is_sparse:
        return grad if grad.ndim else grad[None], {}
    if grad.sparse_dim() != 1:
        raise ValueError(f"a gradient has {grad.sparse_dim()} sparse dimensions, not 1")
    return grad._values(), {"index": grad._indices()[0]}


class _Optimiser(torch.optim.Optimizer):
    _rule: Rule
    _states: tuple[str, ...] = ()

    def __init__(self, params: ParamsT, **defaults: Any) -> None:
        super().__init__(params, defaults)
        none = torch.empty(0, device="cpu")  # on which the library checks the numbers
        for group in self.param_groups:
            self._update(none, none, {"step": 0, **dict.fromkeys(self._states, none)}, group, 0)

    def _first_state(self, table: Tensor, group: dict[str, Any]) -> dict[str, Any]:
        shape = table.shape[:1] if self._rule == "rowwise_adagrad" else table.shape
        start, dtype = group.get("initial_accumulator_value", 0), accumulator(table.dtype)
        return {"step": 0, **{x: table.new_full(shape, start, dtype=dtype) for x in self._states}}

    def _update(
        self, table: Tensor, grad: Tensor, state: dict[str, Any], group: dict[str, Any], number: int
    ) -> None:
        step, seed = int(state["step"]) + 1, group["seed"]
        if table.is_cuda and torch.cuda.is_current_stream_capturing():
            raise RuntimeError("a step cannot be captured in a graph, since the host counts steps")
        values, entries = _unsummed(grad)
        samesum.update(
            table,
            values,
            self._rule,
            [state[name] for name in self._states],
            lr=group["lr"] / (1 + (step - 1) * group.get("lr_decay", 0)),
            step=step,
            seed=None if seed is None else (seed + number) % 2**64,
            exact=switches.is_exact,
            **{key: group[key] for key in ("eps", "betas", "weight_decay") if key in group},
            **entries,
        )
        state["step"] = step

    def _parameters(self) -> list[tuple[Tensor, dict[str, Any]]]:
        return [(each, group) for group in self.param_groups for each in group["params"]]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the rows that have a gradient. ``closure`` runs first, and gives the result."""
        loss = None
        if closure:
            with torch.enable_grad():
                loss = closure()
        for number, (each, group) in enumerate(self._parameters()):
            if (grad := each.grad) is not None:
                table = each if each.ndim else each.detach()[None]
                if not (state := self.state[each]):
                    state.update(self._first_state(table, group))
                in_modes(OFF, self._update, table, grad, state, group, number)
        return loss

    def zero_grad(self, set_to_none: bool = True) -> None:
        if not set_to_none:
            super().zero_grad(False)
            return
        for each, _ in self._parameters():  # PyTorch's own loop is wrapped for its profiler
            each.grad = None

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Copies the state, and keeps its precision, which PyTorch would make the parameter's."""
        numbers = [number for group in state_dict["param_groups"] for number in group["params"]]
        super().load_state_dict({**state_dict, "state": {}})
        for number, (each, _) in zip(numbers, self._parameters(), strict=True):
            if saved := state_dict["state"].get(number):
                to = (each.device, accumulator(each.dtype))
                arrays = {name: saved[name].to(*to, copy=True) for name in self._states}
                self.state[each] = {**saved, **arrays}


class SGD(_Optimiser):
    """``w -= lr * g``.

    >>> bags = samesum.torch.EmbeddingBags([1000], 16)
    >>> optimiser = samesum.torch.optim.SGD(bags.parameters(), lr=0.1)
    >>> bags(torch.tensor([7, 4]), torch.tensor([0, 2])).square().sum().backward()
    >>> optimiser.step()
    """

    _rule = "sgd"

    def __init__(
        self, params: ParamsT, lr: float = 1e-3, *, weight_decay: float = 0, seed: int | None = 0
    ) -> None:
        super().__init__(params, lr=lr, weight_decay=weight_decay, seed=seed)


class Adagrad(_Optimiser):
    """``sum += g * g``, and then ``w -= lr * g / (sqrt(sum) + eps)``."""

    _rule: Rule = "adagrad"
    _states = ("sum",)

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        *,
        seed: int | None = 0,
    ) -> None:
        own = {"lr_decay": lr_decay, "initial_accumulator_value": initial_accumulator_value}
        if not all(x >= 0 for x in own.values()):
            raise ValueError(f"neither may be below 0: {own}")
        super().__init__(params, lr=lr, weight_decay=weight_decay, eps=eps, seed=seed, **own)


class RowwiseAdagrad(Adagrad):
    """`Adagrad` with one ``sum`` for each row, which grows by the mean of the row's ``g * g``."""

    _rule = "rowwise_adagrad"


class Adam(_Optimiser):
    """Lazy Adam, as PyTorch's ``SparseAdam``: a row's moments move only when it has a gradient."""

    _rule = "adam"
    _states = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        *,
        weight_decay: float = 0,
        seed: int | None = 0,
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, seed=seed)


@torch.no_grad()
def clip_grad_norm_(parameters: Tensor | Iterable[Tensor], max_norm: float) -> Tensor:
    """Scales the gradients down to a 2-norm of at most ``max_norm``, and returns the norm before.

    The squares are summed exactly, so the parameters' order and sharding change nothing. It does
    not wait, but makes room for a sparse gradient's summed rows. All are on one device.

    >>> x = torch.ones(2, requires_grad=True)
    >>> x.grad = torch.tensor([3.0, 4.0])
    >>> samesum.torch.optim.clip_grad_norm_(x, 1.0), x.grad
    (tensor(5.), tensor([0.6000, 0.8000]))
    """
    if not max_norm >= 0:
        raise ValueError(f"clip_grad_norm_: max_norm is {max_norm}, below 0")
    parameters = [parameters] if isinstance(parameters, Tensor) else parameters
    grads = [each.grad for each in parameters if each.grad is not None]
    if not grads:
        return torch.tensor(0.0)
    summed = [
        samesum.coalesce(values=x, num_rows=len(grad), exact=switches.is_exact, **by) if by else x
        for grad, (x, by) in zip(grads, map(_unsummed, grads), strict=True)
    ]
    squares: Any = samesum.square_sum(summed, exact=True)
    # PyTorch's root of a float32 is not correctly rounded on every device.
    norm: Tensor = squares.double().sqrt().to(squares.dtype)
    scale = (max_norm / (norm + 1e-6)).clamp(max=1)
    for grad in grads:
        (grad._values() if grad.is_sparse else grad).mul_(scale)
    return norm
