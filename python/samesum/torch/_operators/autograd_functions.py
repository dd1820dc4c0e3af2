"""Gives each custom operator its gradient and its tangent."""

import functools
from typing import Any

import torch
from torch import Tensor

from samesum._core import in_modes
from samesum._torch_private import autograd
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.dispatch import LIBRARY, Operator
from samesum.torch._operators.gradients import GRADIENTS
from samesum.torch._operators.tangents import TANGENTS, Tangents


def _function(op: Operator, base: type, skipped: int, *methods: Any) -> Any:
    """Its first `skipped` inputs are not the operator's."""
    gradients = GRADIENTS[op][1]

    def backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        found = (*[None] * skipped, *(() if grad is None else gradients(ctx, grad)))
        return *found, *[None] * (len(ctx.needs_input_grad) - len(found))

    members = {method.__name__: staticmethod(method) for method in (backward, *methods)}
    return type(f"Samesum{op.name.title().replace('_', '')}", (base,), members)


def _for_reverse_mode(op: Operator) -> Any:
    """For calls that go round the dispatcher. It runs the kernel itself."""
    save, kernel, takes_list = GRADIENTS[op][0], op.kernel, op.takes_list

    def forward(ctx: Any, *inputs: Any) -> Any:
        output = kernel(*op.arguments(inputs)) if takes_list else kernel(*inputs)
        ctx.set_materialize_grads(False)
        save(ctx, output, *inputs)
        return output

    return _function(op, torch.autograd.Function, 0, forward)


def _for_both_modes(op: Operator) -> Any:
    """Its inputs are a call of the kernel, and then the operator's arguments."""

    def forward(ctx: Any, call: Any, *inputs: Any) -> Any:
        output = call()
        result = output[0] if isinstance(output, tuple) else output  # any others are integers
        ctx.set_materialize_grads(False)
        ctx.save_for_forward(*(x if isinstance(x, Tensor) else None for x in inputs))
        ctx.constants = [None if isinstance(x, Tensor) else x for x in inputs]
        ctx.result = result.shape, result.dtype
        ctx.others = 0 if result is output else len(output) - 1
        if any(ctx.needs_input_grad):
            GRADIENTS[op][0](ctx, output, *inputs)
        return output

    def tangent_of(ctx: Any, tangents: Tangents) -> Tensor:
        primals: list[Any] = [
            constant if x is None else x if t is None else autograd.primal_of(x)
            for x, t, constant in zip(ctx.saved_tensors, tangents, ctx.constants, strict=True)
        ]
        shape, dtype = ctx.result
        tangent = TANGENTS[op](tangents, dtype, *primals)
        return primals[0].new_zeros(shape, dtype=dtype) if tangent is None else tangent

    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Any:
        # PyTorch turns forward mode off here, which would lose the tangents of an outer level.
        tangent = in_modes((torch.is_grad_enabled(), True), tangent_of, ctx, tangents)
        return (tangent, *[None] * ctx.others) if ctx.others else tangent

    return _function(op, autograd.Function, 1, forward, jvp)


def _register(op: Operator) -> None:
    function, overload = _for_both_modes(op), op.overload
    op.record = autograd.bare_apply(_for_reverse_mode(op))

    def kernel(keys: Any, *args: Any) -> Any:
        modes, inputs = autograd.current_modes(), op.inputs(args)
        if not any(autograd.may_have_derivative(x, modes) for x in inputs if isinstance(x, Tensor)):
            return autograd.below_autograd(overload, keys, *args)
        # A Function turns both modes off, but the outer levels of torch.func need them.
        call = functools.partial(in_modes, modes, autograd.below_autograd, overload, keys, *args)
        return autograd.record(function, call, *inputs)

    LIBRARY.impl(overload, autograd.never_compiled(kernel), "Autograd", with_keyset=True)


for _op in GRADIENTS:
    _register(_op)
for _op in (ops.allclose, ops.index_of_offsets):
    LIBRARY.impl(_op.overload, torch.library.fallthrough_kernel, "Autograd")
