"""A point cloud, pooled into a grid and read back from it."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.utils import scatter

from bench.models.base import Model


class Pillars(Model):
    """Each cell has the mean plus the maximum of the points above it."""

    WIDTH = 32

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        points, self.side = (500, 8) if tiny else (500_000, 128)
        self.points = (0.3 * torch.randn(points, 3)).clamp(-0.999, 0.999)
        column, row = ((self.points[:, :2] + 1) * (self.side / 2)).long().unbind(1)
        self.cells, self.labels = row * self.side + column, torch.randn(points, 1)
        self.encode, self.decode = nn.Linear(3, self.WIDTH), nn.Linear(self.WIDTH, 1)

    def forward(self) -> Tensor:
        x, side = self.encode(self.points).relu(), self.side
        mean, maximum = (scatter(x, self.cells, 0, side**2, how) for how in ("mean", "max"))
        coarse = (mean + maximum).T.reshape(1, self.WIDTH, side, side)
        fine = functional.interpolate(coarse, scale_factor=2, mode="bilinear")
        sampled = functional.grid_sample(fine, self.points[None, None, :, :2], align_corners=False)
        return functional.mse_loss(self.decode(sampled[0, :, 0].T), self.labels)
