"""Calls of samesum.torch that go round the dispatcher, and those that must not."""

import ast
import importlib.util
from pathlib import Path

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode

import samesum
import samesum.torch as sst
from samesum._torch_private import autograd
from support import equal, same
from torch_cases import CASES, bind

IDS = torch.tensor([1, 0, 1])


class Watcher(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append(func)
        return func(*args, **kwargs or {})


def two_orders(function, tensors):
    result = function(*tensors)
    first = torch.autograd.grad(result, tensors, result, create_graph=True)
    return result, *first, *torch.autograd.grad(first, tensors, first)


@pytest.mark.parametrize("name", CASES)
def test_both_ways_give_the_same_bits(torch_device, name):
    case = bind(name, torch_device, torch.float32)
    with Watcher() as watcher:
        dispatched = two_orders(*case)
    assert any(getattr(func, "namespace", "") == "samesum" for func in watcher.seen)
    for pair in zip(two_orders(*case), dispatched, strict=True):
        same(*pair)


def test_plain_eager_calls_do_not_enter_the_dispatcher():
    cases = [bind(name, "cpu") for name in CASES]
    with torch.autograd.profiler.profile() as profile:
        for case in cases:
            two_orders(*case)
    names = {event.name for event in profile.function_events}
    assert "SamesumIndexAdd" in names
    assert not [name for name in names if name.startswith("samesum::")]


def test_tracers_see_the_operators():
    x = torch.tensor([1.0, 2.0, 4.0])

    def total(x):
        return sst.aggregate(x, IDS, 2)

    traced = [make_fx(total)(x), make_fx(total, pre_dispatch=True)(x)]
    traced += [torch.jit.trace(total, x)] if hasattr(torch.jit, "trace") else []
    for function in traced:
        equal(function(10 * x), [20, 50])
    equal(torch.func.functionalize(total)(x), [2, 5])


def test_compiled_autograd_follows_an_eager_call():
    x = torch.ones(2, requires_grad=True)
    loss = sst.gather(x, IDS).sum()
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda: loss.backward(), backend="eager")()
    equal(x.grad, [1, 2])


def test_special_tensors_are_served():
    class Tagged(torch.Tensor):
        pass

    x = torch.tensor([1.0, 2.0])
    assert type(sst.gather(x.as_subclass(Tagged), IDS)) is Tagged
    assert sst.gather(x.to("meta"), IDS.to("meta")).shape == (3,)
    equal(sst.gather(torch._efficientzerotensor(2), IDS), [0, 0, 0])
    equal(sst.gather(torch.complex(x, x).conj().imag, IDS), [-2, -1, -2])
    equal(sst.gather(torch.complex(x, x).conj(), IDS).imag, [-2, -1, -2])


def test_a_tensor_with_no_memory_is_refused_at_any_offset():
    class Wrapper(torch.Tensor):  # as a DTensor is
        @classmethod
        def __torch_dispatch__(cls, *_, **__):
            return NotImplemented

    freed = torch.ones(4)[1:]
    freed.untyped_storage().resize_(0)
    for x in (freed, torch.Tensor._make_wrapper_subclass(Wrapper, (3,), (1,), 1)):
        for call in (samesum.square_sum, lambda x: samesum.gather(x, IDS)):
            with pytest.raises(TypeError, match="to_local"):
                call(x)


def test_a_meta_tensor_is_refused_beside_a_real_one():
    with pytest.raises((ValueError, RuntimeError), match="meta"):
        sst.index_add(torch.ones(3), 0, IDS.to("meta"), torch.ones(3))


def test_nothing_is_recorded_where_pytorch_records_nothing():
    weight = torch.nn.Parameter(torch.ones(2))
    assert sst.gather(weight, IDS).requires_grad
    with torch.no_grad():
        assert not sst.gather(weight, IDS).requires_grad
    with torch.inference_mode(), torch.enable_grad():
        assert sst.gather(weight, IDS).grad_fn is None


def test_the_schema_still_refuses_what_is_not_a_tensor():
    with pytest.raises(RuntimeError, match="Expected a value of type 'Tensor'"):
        sst.gather(torch.ones(2), [0])


def test_the_first_releases_operators_take_their_old_arguments():
    ops, x = torch.ops.samesum, torch.tensor([1.0, 2.0, 4.0], requires_grad=True)
    indexing = (IDS, None, 0, 1, "error", True)
    for result in (
        ops.scatter_sum(x, None, [2], x.dtype, *indexing),
        ops.index_add(x, torch.zeros(2), IDS, 0, 1),
        ops.count_sketch(x, torch.ones(3), IDS, 2, 0, "error"),
        ops.coalesce(x, None, IDS, None, 2, "error")[0],
    ):
        equal(result, [2, 5])
        equal(torch.autograd.grad(result, x, result)[0], [5, 2, 5])
    for result in (
        ops.gather(x, None, IDS, 0, "error"),
        ops.embedding(x, IDS, -1, False),
        ops.index_add_backward(x, None, [3], x.dtype, *indexing),
        ops.gather_dot(x, torch.ones(3), [3], x.dtype, *indexing),
    ):
        equal(result, [2, 1, 2])
        equal(torch.autograd.grad(result, x, result)[0], [1, 4, 0])


def private_names():
    tree = ast.parse(Path(autograd.__file__).read_text())
    block = next(node for node in tree.body if isinstance(node, ast.With))
    imports = [node for node in block.body if isinstance(node, ast.ImportFrom)]
    return [(node.module, each.name) for node in imports for each in node.names]


def test_a_missing_private_interface_is_named(monkeypatch):
    names = private_names()
    assert names
    for module, name in names:
        spec = importlib.util.spec_from_file_location("again", autograd.__file__)
        with monkeypatch.context() as patch:
            patch.delattr(importlib.import_module(module), name)
            with pytest.raises(ImportError, match=f"does not support PyTorch .*{name}"):
                spec.loader.exec_module(importlib.util.module_from_spec(spec))
