"""What the models share."""

import torch
from torch import Tensor, nn


class Model(nn.Module):
    """A network with one batch of data. Calling it gives the loss.

    The constructor draws both, on PyTorch's default device and from its seed.
    """

    def __init__(self, tiny: bool) -> None:
        super().__init__()

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())


def skewed_ids(extent: int, count: int, power: float) -> Tensor:
    """The higher the power, the more of them crowd towards 0."""
    return torch.rand(count, dtype=torch.float64).pow(power).mul(extent).long()


def owners(groups: int, members: int) -> Tensor:
    """The group of each member, where equal groups lie one after another."""
    return torch.arange(groups * members) // members
