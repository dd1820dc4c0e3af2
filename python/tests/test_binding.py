"""The route from Python to C: ordinary arrays run no more Python, and all others fare alike."""

import importlib
import pickle
import pydoc
import sys

import pytest
import torch

import samesum
from samesum import _core
from support import LIBRARIES, to_numpy


def calls(device):
    """Functions with their arguments, made anew each time."""
    torch.manual_seed(0)

    def real(*shape):
        return torch.randn(shape).to(device)

    def below(size, *shape):
        return torch.randint(size, shape).to(device)

    table, index, rows, pairs = real(5, 4, 3), below(4, 7), real(7, 4, 3), below(4, 2, 7)
    edges = {"source": below(7, 7), "weights": real(7)}
    own, own_too, each = table.clone(), table.clone(), below(4, 5, 6, 1)
    return [
        (samesum.index_add, (table, index, rows), {}),
        (samesum.index_add, (own, index, rows), {"out": own, "alpha": -2.5, **edges}),
        (samesum.index_add, (table, index, real(5, 7, 3)), {"axis": -2, "out": real(5, 4, 3)}),
        (samesum.index_add, (table, pairs, real(7, 3)), {"axis": (0, 1), "alpha": real()}),
        (samesum.index_add, (table, samesum.Plan(pairs, (5, 4)), real(3)), {"axis": [0, -2]}),
        (samesum.index_add, (table, index[0], real()), {}),
        (samesum.scatter_sum, (rows, index - 1, 4), {"bounds": "wrap", **edges}),
        (samesum.scatter_sum, (real(3, 7), pairs, (4, 6)), {"axis": (1, 2)}),
        (samesum.scatter_sum, (real(), samesum.Plan(index, 4), 4), {}),
        (samesum.scatter_sum, (rows, index, 5), {"out": real(5, 4, 3), "accumulate": True}),
        (samesum.scatter_sum, (rows[:0], index[:0], 2), {"sorted": True}),
        (samesum.index_add_backward, (table, index, rows.shape), edges),
        (samesum.index_add_backward, (table, index, (7, 1)), {"axis": 1, "out": real(7, 1)}),
        (samesum.gather, (table, index - 1), {"axis": 1, "bounds": "skip", "weights": real(7)}),
        (samesum.gather, (table, pairs), {"axis": (0, 1)}),
        (samesum.gather_dot, (table, index, rows.half(), edges["source"]), {"per_head": True}),
        (samesum.gather_dot, (table, index, rows), {"alpha": 3}),
        (samesum.add_along_axis, (table, each, real(5, 6, 3), 1), {}),
        (samesum.add_along_axis, (own_too, each, real(), -2), {"out": own_too}),
        (samesum.take_along_axis, (table, each, 1), {}),
        (samesum.take_along_axis, (table[:1], each, 1), {"out": real(5, 6, 3)}),
        (samesum.scatter_max, (rows, index, 6), {"source": edges["source"]}),
        (samesum.scatter_min, (real(5, 6, 3), each, 4), {"axis": 1}),
        (samesum.scatter_mean, (real(2, 7), index, 4), {"axis": -1}),
    ]


class Tagged(torch.Tensor):
    pass


def tagged(x):
    return x.as_subclass(Tagged) if isinstance(x, torch.Tensor) else x


def as_lists(result):
    parts = result if isinstance(result, tuple) else [result]
    return [(x.dtype, x.shape, x.tolist()) for x in parts]


def converted(put, x):
    return put(to_numpy(x)) if isinstance(x, torch.Tensor) else x


def python_frames(function, *arguments, **keywords):
    frames = []
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code.co_name))
    try:
        function(*arguments, **keywords)
    finally:
        sys.setprofile(None)
    return frames


@pytest.mark.parametrize("library", ["numpy-cpu", "torch-cpu"])
def test_ordinary_arrays_run_no_python(library):
    for function, arguments, keywords in calls("cpu"):
        arguments = [converted(LIBRARIES[library], x) for x in arguments]
        keywords = {key: converted(LIBRARIES[library], x) for key, x in keywords.items()}
        function(*arguments, **keywords)
        assert python_frames(function, *arguments, **keywords) == []


def test_a_subclass_is_converted_and_gets_the_same_results(torch_device):
    expected = [as_lists(f(*x, **keywords)) for f, x, keywords in calls(torch_device)]
    found = [as_lists(f(*map(tagged, x), **keywords)) for f, x, keywords in calls(torch_device)]
    assert found == expected


def test_an_operation_behaves_as_a_function():
    sketch, x = samesum.Sketch(2, 2, seed=1), torch.ones(2)
    assert pickle.loads(pickle.dumps(samesum.gather)) is samesum.gather
    assert pickle.loads(pickle.dumps(sketch.apply))(x, **{"AXIS".lower(): 0}).shape == (2,)
    assert "weights: " in pydoc.render_doc(samesum.gather)
    for arguments, keywords, message in [
        ((x,), {}, "missing 1 required positional argument: 'index'"),
        ((x, [0], None), {}, "takes 2 positional"),
        ((x, [0]), {"a": x}, "multiple values"),
        ((x, [0]), {"size": 1}, "unexpected keyword"),
    ]:
        with pytest.raises(TypeError, match=message):
            samesum.gather(*arguments, **keywords)

    def step(x):
        return sketch.apply(samesum.gather(x + 1, [1, 0]), axis=0) * 2

    assert torch.equal(torch.compile(step, backend="eager")(x), step(x))


def test_an_exception_carries_the_status_of_c():
    x = torch.ones(2)
    with pytest.raises(ValueError, match="overlaps") as caught:
        samesum.gather(x, [1, 0], out=x)
    assert pickle.loads(pickle.dumps(caught.value)).status == _core.Status.OVERLAP


def test_calls_and_refusals_keep_no_reference():
    x, index, size = torch.ones(3), [2, 0, 2], 10**9 + 7
    before = [sys.getrefcount(each) for each in (x, index, size)]
    for _ in range(3):
        samesum.add_n([samesum.coalesce(index, x, size)] * 2), samesum.compare(x, x)
        samesum.scatter_max(x, samesum.Plan(index, 3), 3)
        with pytest.raises(ValueError, match="bounds"):
            samesum.coalesce(index, x, size, bounds=None)
    assert [sys.getrefcount(each) for each in (x, index, size)] == before


@pytest.mark.parametrize(
    "change",
    [
        {"axis": 3},
        {"axis": (1, 0)},
        {"axis": ()},
        {"axis": (1,)},
        {"axis": 2**70},
        {"bounds": "clip"},
        {"accumulate": True},
        {"alpha": "2"},
        {"out": (2, 2)},
        {"weights": (3,)},
        {"source": (7,)},
    ],
    ids=str,
)
def test_odd_arguments_fare_alike_beside_a_subclass(torch_device, change):
    def outcome(function, arguments, keywords, wrap):
        for key, value in change.items():
            is_shape = key in ("out", "weights", "source")
            keywords[key] = torch.ones(value, device=torch_device) if is_shape else value
        try:
            if function is not samesum.gather_dot and "axis" in change:
                arguments = arguments[: 2 if function is samesum.take_along_axis else 3]
            return as_lists(function(*map(wrap, arguments), **keywords))
        except (TypeError, ValueError) as error:
            return type(error), str(error)

    if change == {"axis": (1,)}:  # so that no index is out of range, which a GPU reports late
        change = change | {"bounds": "skip"}
    expected = [outcome(*call, tagged) for call in calls(torch_device)]
    assert [outcome(*call, lambda x: x) for call in calls(torch_device)] == expected


def test_parameters_are_plain_only_with_grad_mode_off(torch_device):
    table = torch.nn.Parameter(torch.zeros(3, device=torch_device))
    index = torch.tensor([2, 2], device=torch_device)
    values = torch.ones(2, device=torch_device, requires_grad=True)
    with pytest.raises(TypeError, match="requires grad"):
        samesum.index_add(table, index, values, out=table)
    version = table._version
    with torch.no_grad():
        assert samesum.index_add(table, index, values, out=table) is table
        taken = samesum.gather(table, index)
    assert table._version > version
    assert (type(taken), taken.requires_grad, taken.tolist()) == (torch.Tensor, False, [2, 2])


def test_a_default_device_changes_no_result_and_outlasts_the_call(torch_device):
    table, index = torch.ones(3, device=torch_device), torch.tensor([2, 0], device=torch_device)
    with torch.device("meta"):
        taken = samesum.gather(table, index)
        assert torch.empty(1).is_meta
        with pytest.raises(ValueError, match="does not broadcast"):
            samesum.index_add(table, index, table)
        assert torch.empty(1).is_meta
    assert (taken.device, taken.tolist()) == (table.device, [1, 1])


def test_a_torch_that_lacks_a_private_function_is_named(monkeypatch):
    monkeypatch.delattr(torch._C, "_increment_version")
    with pytest.raises(ImportError, match=r"does not support PyTorch .*_increment_version"):
        importlib.reload(importlib.import_module("samesum._torch_private.tensors"))
