"""Single operators under enable(), beside plain PyTorch: small calls, and layers' backwards."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from bench.cases import Case
from bench.libraries import Job
from bench.runner import Problem
from bench.tables.steps import enabled

Call = Callable[[], Tensor]
ENTRIES, ROWS, WIDTH = 5000, 1000, 48


def small_calls() -> dict[str, Call]:
    table, values = torch.zeros(ROWS, WIDTH), torch.randn(ENTRIES, WIDTH)
    index, offsets = torch.randint(ROWS, (ENTRIES,)), torch.arange(0, ENTRIES, 10)
    each, rows = index[:, None].expand_as(values), torch.randn(ROWS, WIDTH)
    return {
        "index_add_": partial(table.index_add_, 0, index, values),
        "scatter_add_": partial(table.scatter_add_, 0, each, values),
        "mean": partial(table.scatter_reduce, 0, each, values, "mean", include_self=False),
        "embedding_bag": partial(functional.embedding_bag, index, rows, offsets),
        "assignment": partial(table.index_put_, (index,), rows[index]),
    }


def _backward(function: Callable[..., Tensor], *inputs: Tensor) -> Call:
    y = function(*(x.requires_grad_() for x in inputs))
    grad = torch.randn_like(y)
    return lambda: torch.autograd.grad(y, inputs, grad, retain_graph=True)[0]


def _on(function: Callable[..., Tensor], *shape: int) -> Callable[[int], Call]:
    return lambda batch: _backward(function, torch.randn(batch, *shape))


def _warp(batch: int, channels: int, *extents: int, moves_image: bool = True) -> Call:
    image = torch.randn(batch, channels, *extents)
    same = torch.eye(len(extents), len(extents) + 1).expand(batch, -1, -1)
    grid = functional.affine_grid(same, list(image.shape), align_corners=False)
    grid = grid + torch.randn_like(grid) / max(extents)
    sample = partial(functional.grid_sample, align_corners=False)
    return (
        _backward(sample, image, grid) if moves_image else _backward(partial(sample, image), grid)
    )


def _attention(batch: int) -> Call:
    table, points = torch.randn(2 * batch, 32, 100, 134), torch.rand(2 * batch, 17821, 4, 2)
    return _backward(partial(functional.grid_sample, align_corners=False), table, 2 * points - 1)


def _boxes(batch: int) -> Call:
    from torchvision.ops import roi_align

    corners, images = 600 * torch.rand(128 * batch, 2), torch.randint(2, (128 * batch, 1))
    boxes = torch.cat([images, corners, corners + 16 + 150 * torch.rand_like(corners)], 1)
    return _backward(lambda x: roi_align(x, boxes, 7, 0.25, 2), torch.randn(2, 256, 200, 200))


def _doubling(batch: int) -> Call:
    x = torch.randn(batch, 128, 128, 256).movedim(-1, 1)
    return _backward(partial(functional.interpolate, scale_factor=2, mode="bilinear"), x)


def _pixel_loss(batch: int) -> Call:
    labels = torch.randint(21, (batch, 512, 512))
    return partial(functional.nll_loss, torch.randn(batch, 21, 512, 512) - 3, labels)


def _gather(batch: int) -> Call:
    index = torch.randint(512, (512 * batch, 2048))
    return _backward(lambda x: x.gather(1, index), torch.randn(512 * batch, 512))


LAYERS: dict[str, Callable[[int], Call]] = {
    "grid_sample, attention": _attention,
    "grid_sample, 3 channels": lambda batch: _warp(batch, 3, 384, 512),
    "grid_sample, volume": lambda batch: _warp(1, 1, 20 * batch, 192, 224),
    "grid_sample, grid alone": lambda batch: _warp(1, 1, 20 * batch, 192, 224, moves_image=False),
    "roi_align": _boxes,
    "bilinear doubling": _doubling,
    "antialiasing": _on(
        partial(functional.interpolate, size=224, mode="bilinear", antialias=True), 12, 512, 512
    ),
    "adaptive_avg_pool2d": _on(partial(functional.adaptive_avg_pool2d, output_size=6), 512, 64, 64),
    "adaptive_max_pool2d": _on(partial(functional.adaptive_max_pool2d, output_size=6), 512, 64, 64),
    "avg_pool3d": _on(lambda x: functional.avg_pool3d(x, 3, 2, 1), 64, 16, 56, 56),
    "max_pool3d": _on(lambda x: functional.max_pool3d(x, 3, 2, 1), 64, 16, 56, 56),
    "reflection": _on(lambda x: functional.pad(x, (400, 400), "reflect"), 1024, 512),
    "replication": _on(lambda x: functional.pad(x, (3, 3, 3, 3), "replicate"), 64, 128, 128),
    "nll_loss of pixels": _pixel_loss,
    "gather": _gather,
    "topk": _on(lambda x: x.topk(8).values, 8192, 64),
}
"""Each takes a batch size. All but the loss time the backward alone."""


def cases(scale: float) -> list[Case]:
    with torch.device("meta"):
        small = [Case("overrides", name, "small") for name in small_calls()]
    batch = max(round(8 * scale), 1)
    return small + [Case("overrides", name, "layers", n=batch) for name in LAYERS]


def problems(case: Case) -> list[Problem]:
    device = torch.get_default_device()

    def fresh() -> Call:
        torch.manual_seed(0)
        with device:
            return LAYERS[case.case](case.n) if case.n else small_calls()[case.case]

    contenders = {
        "samesum": lambda: Job(fresh(), mode=enabled, cools_down=True, can_be_captured=False),
        "torch": lambda: Job(fresh(), can_be_captured=False),
    }
    return [Problem("override", contenders, lambda: fresh()().double(), torch.bfloat16, 0)]
