"""Predicting clicks from bags of ids, in the manner of DLRM."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.models.base import Model, skewed_ids


class Recommender(Model):
    """Each table gives a weighted sum of rows. Their dot products feed a perceptron."""

    BAG, WIDTH, SPARSE = 20, 64, False

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        tables, rows, batch = (2, 500, 32) if tiny else (8, 500_000, 8_192)
        self.ids = [skewed_ids(rows, batch * self.BAG, 5) for _ in range(tables)]
        self.offsets, self.weights = torch.arange(batch) * self.BAG, torch.rand(batch * self.BAG)
        self.clicks = torch.randint(2, (batch, 1)).float()
        self.tables = nn.ModuleList(
            nn.EmbeddingBag(rows, self.WIDTH, mode="sum", sparse=self.SPARSE) for _ in self.ids
        )
        self.score = nn.Sequential(nn.Linear(tables**2, 512), nn.ReLU(), nn.Linear(512, 1))

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.1)

    def forward(self) -> Tensor:
        lookups = zip(self.tables, self.ids, strict=True)
        bags = [table(ids, self.offsets, per_sample_weights=self.weights) for table, ids in lookups]
        x = 0.1 * torch.stack(bags, dim=1)
        scores = self.score((x @ x.mT).flatten(1))
        return functional.binary_cross_entropy_with_logits(scores, self.clicks)


class SparseRecommender(Recommender):
    """The tables' gradients are sparse tensors."""

    SPARSE = True
