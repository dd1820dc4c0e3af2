"""The overrides against PyTorch's own kernels, on the samples and errors of its OpInfo database."""

import functools
import warnings

import pytest
import torch

from samesum.torch import reproducible

NAMES = [
    "__getitem__",
    "_segment_reduce.lengths",
    "_segment_reduce.offsets",
    "_unsafe_masked_index_put_accumulate",
    "bincount",
    "gather",
    "grid_sampler_2d",
    "index_add",
    "index_put",
    *(f"index_reduce.{x}" for x in ("mean", "amax", "amin")),
    "index_select",
    "nn.functional.embedding",
    "nn.functional.embedding_bag",
    "nn.functional.grid_sample",
    *(f"nn.functional.interpolate.{x}" for x in ("linear", "bilinear", "bicubic", "trilinear")),
    "put",
    "scatter_add",
    *(f"scatter_reduce.{x}" for x in ("sum", "mean", "amax", "amin")),
    "sparse.mm.reduce",
    "take",
    "take_along_dim",
]
# Those for which PyTorch lists bad inputs.
WITH_ERRORS = [
    "gather",
    "index_select",
    "nn.functional.embedding",
    "scatter_add",
    "take",
    "index_add",
]
LAYERS = [
    "_upsample_bilinear2d_aa",
    *(f"nn.functional.adaptive_{x}_pool{n}d" for x in ("avg", "max") for n in (1, 2, 3)),
    *(f"nn.functional.{x}_pool3d" for x in ("avg", "max")),
    *(f"nn.functional.fractional_max_pool{n}d" for n in (2, 3)),
    "nn.functional.cross_entropy",
    *(f"nn.functional.interpolate.{x}" for x in ("bilinear", "bicubic")),
    "nn.functional.nll_loss",
    *(f"nn.functional.pad.{x}" for x in ("reflect", "replicate", "replicate_negative")),
]


@functools.cache
def op_infos():
    from torch.testing._internal.common_methods_invocations import op_db

    return {f"{op.name}.{op.variant_test_name}".strip("."): op for op in op_db}


def copied(sample, requires_grad=False):
    def copy(x):
        if not isinstance(x, torch.Tensor):
            return x
        return x.detach().clone().requires_grad_(requires_grad and x.requires_grad)

    return sample.transform(copy)


def tensors_in(tree):
    return [x for x in torch.utils._pytree.tree_leaves(tree) if isinstance(x, torch.Tensor)]


def with_gradients(op, sample):
    sample = copied(sample, requires_grad=True)
    results = tensors_in(op(sample.input, *sample.args, **sample.kwargs))
    inputs = [x for x in tensors_in([sample.input, sample.args, sample.kwargs]) if x.requires_grad]
    if not results[0].requires_grad:
        return results
    ramp = torch.linspace(-1, 2, results[0].numel(), device=results[0].device)
    grad = ramp.view(results[0].shape).to(results[0].dtype)
    return results + tensors_in(torch.autograd.grad(results[0], inputs, grad, allow_unused=True))


def in_place(op, sample):
    sample = copied(sample)
    assert op.inplace_variant(sample.input, *sample.args, **sample.kwargs) is sample.input
    return [sample.input]


def into_out(op, sample):
    sample = copied(sample)
    out = sample.input.new_empty(0)
    assert op(sample.input, *sample.args, **sample.kwargs, out=out) is out
    return [out]


def outcome(function, *args):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return function(*args)
    except Exception as error:
        return error


def has_one_meaning(name, sample):
    """In PyTorch an assignment depends on which write is last, and a short bag on the device."""
    if sample.kwargs.get("include_last_offset"):
        return sample.kwargs["offsets"][-1] == len(sample.args[0])
    is_sum = sample.kwargs.get("accumulate") or (sample.args and sample.args[-1] is True)
    return is_sum or name not in ("index_put", "put")


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.complex128], ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_results_have_torchs_values_shapes_strides_and_dtypes(torch_device, name, dtype):
    check_samples(torch_device, name, dtype)


@pytest.mark.parametrize("name", LAYERS)
def test_layers_have_torchs_results(layers_device, name):
    check_samples(layers_device, name, torch.float64)
    if ".pad." in name:
        check_samples(layers_device, name, torch.complex64)


def check_samples(torch_device, name, dtype):
    op = op_infos()[name]
    wanted = torch.int64 if name == "bincount" else dtype
    is_missing = name == "sparse.mm.reduce" and torch_device != "cpu"
    if is_missing or not op.supports_dtype(wanted, torch.device(torch_device).type):
        pytest.skip("PyTorch has no kernel to compare with")
    forms = [with_gradients, *[in_place] * bool(op.inplace_variant), *[into_out] * op.supports_out]
    samples = list(op.sample_inputs(torch_device, wanted, requires_grad=op.supports_autograd))
    samples = samples[:: len(samples) // 300 + 1] if name in LAYERS else samples
    cases = [(form, each) for each in samples for form in forms if has_one_meaning(name, each)]
    expected = [outcome(form, op, sample) for form, sample in cases]
    with reproducible(strict=False) as coverage:
        found = [outcome(form, op, sample) for form, sample in cases]
    for ours, theirs, (_, sample) in zip(found, expected, cases, strict=True):
        if isinstance(theirs, Exception):
            assert (type(ours), str(ours)) == (type(theirs), str(theirs))
            continue
        assert not isinstance(ours, Exception), (ours, sample)
        slack = 1e-3 if dtype in (torch.float32, torch.complex64) else 1e-6
        torch.testing.assert_close(
            ours, theirs, rtol=slack, atol=slack, equal_nan=True, check_stride=True
        )
    assert coverage.taken
    assert not coverage.missed


@pytest.mark.parametrize("name", WITH_ERRORS)
def test_error_inputs_raise_torchs_errors(name):
    """On the CPU, since some of them would stop a GPU with an assertion."""
    op = op_infos()[name]
    cases = list(op.error_inputs("cpu"))
    assert cases
    for case in cases:
        sample = case.sample_input
        # A bad index has samesum's own words.
        words = f"{case.error_regex}|outside -?\\d+\\.\\.\\d+"
        with reproducible(), pytest.raises(case.error_type, match=words):
            op(sample.input, *sample.args, **sample.kwargs)
