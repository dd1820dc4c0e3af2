"""The overrides for layers of vision and speech models, and for a sparse matrix's values."""

import functools
import hashlib
import itertools

import pytest
import torch
from torch.nn import functional

from samesum.torch import reproducible
from support import output_of, same

PLANE, VOLUME = (2, 3, 13, 17), (2, 3, 7, 9, 8)


def resize(mode, **how):
    return lambda x: functional.interpolate(x, mode=mode, antialias=True, **how)


def pixel_loss(x, **how):
    labels = torch.arange(x[:, 0].numel(), device=x.device).view(x[:, 0].shape) % 3
    return functional.cross_entropy(x, labels, ignore_index=1, **how)


LAYERS = {
    "shrinking": (PLANE, resize("bilinear", size=(5, 7))),
    "shrinking one axis": (PLANE, resize("bicubic", size=(13, 4))),
    "by a factor": (PLANE, resize("bicubic", scale_factor=(0.6, 1.7))),
    "by a factor that keeps an extent": (PLANE, resize("bilinear", scale_factor=(1.05, 0.5))),
    "with aligned corners": (PLANE, resize("bilinear", size=(4, 30), align_corners=True)),
    "adaptive mean": (PLANE, lambda x: functional.adaptive_avg_pool2d(x, (6, 20))),
    "adaptive maximum": (VOLUME, lambda x: functional.adaptive_max_pool3d(x, 5)),
    "mean": (VOLUME, lambda x: functional.avg_pool3d(x, 3, 2, 1, True, False)),
    "mean by a divisor": (VOLUME, lambda x: functional.avg_pool3d(x, 3, 1, divisor_override=5)),
    "maximum": (VOLUME, lambda x: functional.max_pool3d(x, 3, 2, 1)),
    "reflection": ((2, 3, 9), lambda x: functional.pad(x, (8, 7), "reflect")),
    "cropped reflection": (VOLUME, lambda x: functional.pad(x, (5, -2, 0, 0, 3, 3), "reflect")),
    "cropped in a plane": (PLANE, lambda x: functional.pad(x, (-1, 1, -2, 1), "reflect")),
    "replication": (PLANE, lambda x: functional.pad(x, (3, 1, -2, 5), "replicate")),
    "loss": (PLANE, pixel_loss),
    "weighted loss": (PLANE, lambda x: pixel_loss(x, weight=x.new_tensor([0.5, 2, 3]))),
}


def with_gradients(function, *inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    y = function(*inputs)
    ramp = torch.empty_like(y).copy_((torch.arange(y.numel()) % 17 / 8 - 1).view(y.shape))
    return y.detach(), *torch.autograd.grad(y, inputs, ramp)


@pytest.mark.parametrize(("samples", "heads", "queries"), [(2, 1, 2048), (1, 3, 2999)])
def test_attention_from_many_queries_is_torchs_and_repeats(cuda, samples, heads, queries):
    attend = functools.partial(functional.scaled_dot_product_attention, scale=0.3)
    inputs = [torch.randn(samples, heads, n, 32, device=cuda) for n in (queries, 77, 77)]
    expected = with_gradients(attend, *inputs)
    with reproducible() as coverage:
        found, again = (with_gradients(attend, *inputs) for _ in range(2))
        with_gradients(functools.partial(attend, is_causal=True), *inputs)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)
    assert all(map(torch.equal, found, again))
    assert coverage.taken == {"scaled_dot_product_efficient_attention_backward": 2}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_torchs_in_any_layout_and_repeats(layers_device, name):
    shape, layer = LAYERS[name]
    x = torch.randn(shape, device=layers_device)
    expected = with_gradients(layer, x)
    with reproducible() as coverage:
        found = with_gradients(layer, x)
        again = with_gradients(layer, x)
        turned = with_gradients(layer, x.movedim(1, -1).contiguous().movedim(-1, 1))
    assert coverage.taken
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    for pair in zip(found, again, strict=True):
        same(*pair)
    torch.testing.assert_close(turned, found)


@pytest.mark.parametrize("dtype", [torch.float16, torch.int64], ids=str)
def test_an_assignment_keeps_the_last_entry(layers_device, dtype):
    index = torch.tensor([2, 0, -1, 2], device=layers_device)
    values = torch.arange(8, device=layers_device).view(4, 2).to(dtype)
    rows, columns, cells = (values.new_zeros(3, 2), values.new_zeros(2, 3), values.new_zeros(3, 3))
    with reproducible() as coverage:
        rows[index], columns[:, index] = values, values.T
        cells[index, index.flip(0)] = values[:, 0]
        cells[index[:3] == 0, 1:] = values[3]
        cells[index[1:2], index[1:2]] = 9
    assert rows.tolist() == columns.T.tolist() == [[2, 3], [0, 0], [6, 7]]
    assert cells.tolist() == [[9, 0, 2], [0, 6, 7], [4, 0, 6]]
    assert coverage.taken == {"assign": 5}


def test_an_assignment_to_a_cache_is_torchs(layers_device):
    cache, new = (torch.randn(x, device=layers_device) for x in [(3, 4, 50, 8), (3, 4, 8)])
    batch, positions = torch.tensor([[0, 1, 2], [49, 0, 7]], device=layers_device)
    expected = cache.clone()
    expected[batch, :, positions] = new
    with reproducible():
        cache[batch, :, positions] = new
    same(cache, expected)


def test_a_half_gradient_of_padding_is_rounded_once(layers_device):
    x = torch.ones(1, 1, 1, 1, dtype=torch.bfloat16, device=layers_device, requires_grad=True)
    with reproducible():
        functional.pad(x, (128, 128, 1, 1), "replicate").sum().backward()
    assert x.grad.item() == 772  # of 3 * 257, where rounding 257 first would give 768


SELECTIONS = {
    "topk": lambda x: x.topk(3, dim=1).values,
    "sort": lambda x: x.sort(dim=0).values,
    "max": lambda x: x.max(dim=-2).values,
    "min of a vector": lambda x: x[0, 0].min(dim=0).values,
    "topk of none": lambda x: x.topk(0).values,
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_selected_values_have_torchs_gradients_of_both_orders(layers_device, name):
    x = torch.randn(5, 7, 6, device=layers_device).mT.requires_grad_()

    def gradients():
        first = torch.autograd.grad(SELECTIONS[name](x).square().sum(), x)
        again = torch.autograd.grad(SELECTIONS[name](x).square().sum(), x, create_graph=True)
        return *first, *torch.autograd.grad(again[0].square().sum(), x)

    expected = gradients()
    with reproducible() as coverage:
        assert all(map(torch.equal, gradients(), expected))
    assert coverage.taken["value_selecting_reduction_backward"] > 0


def test_the_cpu_keeps_torchs_own_layers():
    shape, layer = LAYERS["adaptive mean"]
    with reproducible() as coverage:
        with_gradients(layer, torch.randn(shape))
    assert not coverage.taken


@pytest.mark.parametrize("channels", [3, 40])
def test_roi_align_is_torchvisions(layers_device, channels):
    roi_align = pytest.importorskip("torchvision.ops").roi_align
    torch.manual_seed(0)
    x = torch.randn(3, channels, 20, 24, dtype=torch.float64, device=layers_device)
    corners = torch.rand(50, 2) * 60 - 10
    boxes = torch.cat([torch.randint(3, (50, 1)), corners, corners + torch.rand(50, 2) * 30], 1)
    boxes[0, 3:] = boxes[0, 1:3]
    for ratio, aligned, count in itertools.product((-1, 2), (False, True), (50, 0)):
        how = {"spatial_scale": 0.5, "sampling_ratio": ratio, "aligned": aligned}
        pool = functools.partial(roi_align, boxes=boxes[:count].to(x), output_size=(3, 5), **how)
        expected = with_gradients(pool, x)
        with reproducible() as coverage:
            torch.testing.assert_close(with_gradients(pool, x), expected)
        assert coverage.taken == {"roi_align_backward": 1}


def test_torchvision_keeps_its_kernel_if_it_is_imported_after_the_switch():
    pytest.importorskip("torchvision")
    program = """
        import sys, samesum.torch
        samesum.torch.enable()
        import torchvision
        can_compile = sys.modules["torchvision.ops.roi_align"].is_compile_supported
        print(can_compile("cpu"), samesum.torch.disable(), can_compile("cpu"))
    """
    assert output_of(program).split() == ["False", "None", "True"]


def test_the_backward_of_grid_sample_keeps_its_bits(torch_device):
    """They are those of release 0.2."""

    def wave(*shape):
        k = torch.arange(torch.Size(shape).numel(), dtype=torch.float64)
        return ((7919 * k % 10007 - 5003) / 4001).float().view(shape).to(torch_device)

    digest = hashlib.sha256()
    for dims, channels, mode, padding, aligns in itertools.product(
        (2, 3), (3, 70), range(3), range(3), (False, True)
    ):
        if dims == 3 and mode == 2:
            continue
        points = (2, 5, 9)[-dims:]
        backward = getattr(torch.ops.aten, f"grid_sampler_{dims}d_backward")
        operands = wave(2, channels, *points), wave(2, channels, *(3, 2, 4)[-dims:])
        with reproducible():
            grads = backward(*operands, wave(2, *points, dims), mode, padding, aligns, [True] * 2)
        for each in grads:
            digest.update(each.cpu().numpy().tobytes())
    assert digest.hexdigest()[:16] == "f7800395f77592fb"


def matrix_of(layout, values, size):
    rows, columns = torch.tensor([[0, 0, 2], [1, 3, 1]], device=values.device)
    if layout == torch.sparse_coo:
        places = torch.stack([rows, columns]).flip(1)
        return torch.sparse_coo_tensor(places, values, (size, size), check_invariants=False)
    offsets = torch.searchsorted(rows, torch.arange(size + 1, device=values.device))
    return torch.sparse_compressed_tensor(
        offsets, columns, values, (size, size), layout=layout, check_invariants=True
    )


SPARSE = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc]


@pytest.mark.filterwarnings("ignore:Sparse CS")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64], ids=str)
@pytest.mark.parametrize("layout", SPARSE, ids=str)
def test_the_gradient_of_a_vast_matrixs_values_follows_its_entries(torch_device, layout, dtype):
    values = torch.tensor([1, 2, 3], device=torch_device).to(dtype)
    dense = (torch.arange(2_000_000 * 2, device=torch_device) % 7).view(-1, 2).to(dtype)
    if dtype.is_complex:
        values, dense = values * (1 + 2j), dense * (2 - 1j)

    def on_dense(values, x):
        cells = matrix_of(layout, torch.arange(1.0, 4, device=x.device), 4).to_dense().long()
        return functional.pad(values, (1, 0))[cells] @ x

    expected = with_gradients(on_dense, values, dense[:4])
    with reproducible() as coverage:
        product, for_values, for_dense = with_gradients(
            lambda values, x: torch.sparse.mm(matrix_of(layout, values, len(x)), x), values, dense
        )
    torch.testing.assert_close((product[:4], for_values, for_dense[:4]), expected)
    assert coverage.taken["sparse_addmm_backward"] == 1


@pytest.mark.filterwarnings("ignore:Sparse CS")
@pytest.mark.parametrize("layout", SPARSE[:2], ids=str)
def test_a_sparse_matrix_has_torchs_gradient_when_it_is_used_twice(torch_device, layout):
    def twice(matrix, x, start):
        return torch.sparse.addmm(start, matrix, torch.sparse.mm(matrix, x), beta=0.5, alpha=3)

    values, *dense = (torch.randn(x, device=torch_device) for x in (3, (4, 5), (4, 5)))
    for function, first in [
        (twice, matrix_of(layout, values, 4)),
        (lambda values, *x: twice(matrix_of(layout, values, 4), *x), values),
    ]:
        expected = with_gradients(function, first, *dense)
        with reproducible():
            torch.testing.assert_close(with_gradients(function, first, *dense), expected)


def test_a_sparse_product_has_second_derivatives_and_serves_torch_func(torch_device):
    def product(values, x):
        return torch.sparse.mm(matrix_of(torch.sparse_coo, values, 4), x)

    how = {"dtype": torch.float64, "device": torch_device, "requires_grad": True}
    with reproducible():
        assert torch.autograd.gradgradcheck(product, [torch.randn(x, **how) for x in (3, (4, 2))])
        ones = torch.ones(4, 2, device=torch_device)
        assert torch.func.grad(lambda x: product(x, ones).sum())(ones[:3, 0]).tolist() == [2] * 3
