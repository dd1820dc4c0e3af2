"""Batches of small molecules, where the host's launches bound the step."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GINConv, global_mean_pool

from bench.models.base import Model, owners, skewed_ids


class Gin(Model):
    """Five isomorphism layers, and one property from the mean of each molecule's atoms."""

    ELEMENTS, ATOMS, BONDS, WIDTH = 119, 26, 28, 300

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        molecules, width = 4 if tiny else 256, self.WIDTH
        first_atoms = owners(molecules, self.BONDS) * self.ATOMS
        bonds = first_atoms + torch.randint(self.ATOMS, (2, len(first_atoms)))
        self.edges = torch.cat([bonds, bonds.flip(0)], dim=1)
        self.molecule = owners(molecules, self.ATOMS)
        self.elements = skewed_ids(self.ELEMENTS, len(self.molecule), 6)
        self.properties = torch.randn(molecules, 1)

        self.embed = nn.Embedding(self.ELEMENTS, width)
        self.layers = nn.ModuleList(GINConv(self._update(width)) for _ in range(5))
        self.predict = nn.Linear(width, 1)

    @staticmethod
    def _update(width: int) -> nn.Module:
        inner = 2 * width
        return nn.Sequential(
            nn.Linear(width, inner), nn.BatchNorm1d(inner), nn.ReLU(), nn.Linear(inner, width)
        )

    def forward(self) -> Tensor:
        x = self.embed(self.elements)
        for layer in self.layers:
            x = layer(x, self.edges).relu()
        pooled = global_mean_pool(x, self.molecule, len(self.properties))
        return functional.mse_loss(self.predict(pooled), self.properties)


def _sum_rows(rows: Tensor, index: Tensor, size: int) -> Tensor:
    return rows.new_zeros(size, rows.shape[1]).index_add_(0, index, rows)


class SchNet(Model):
    """Fits energies and their forces, so the step differentiates twice."""

    ELEMENTS, WIDTH, GAUSSIANS, CUTOFF, BLOCKS = 9, 128, 50, 5, 4

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        molecules, atoms = (2, 8) if tiny else (128, 42)
        positions = 2 * torch.randn(molecules, atoms, 3)
        is_near = torch.cdist(positions, positions) < self.CUTOFF
        is_near.diagonal(dim1=1, dim2=2).fill_(False)
        molecule, centre, neighbour = is_near.nonzero(as_tuple=True)
        self.centres, self.neighbours = molecule * atoms + centre, molecule * atoms + neighbour
        self.positions, self.molecule = positions.flatten(0, 1), owners(molecules, atoms)
        self.elements = torch.randint(self.ELEMENTS, self.molecule.shape)
        self.radii = torch.linspace(0, self.CUTOFF, self.GAUSSIANS)
        self.energies, self.forces = torch.randn(molecules, 1), torch.randn_like(self.positions)

        width, blocks = self.WIDTH, range(self.BLOCKS)
        self.embed = nn.Embedding(self.ELEMENTS, width)
        self.filters = nn.ModuleList(self._perceptron(self.GAUSSIANS, width) for _ in blocks)
        self.updates = nn.ModuleList(self._perceptron(width, width) for _ in blocks)
        self.atom_energy = self._perceptron(width, 1)

    def _perceptron(self, inputs: int, outputs: int) -> nn.Module:
        width = self.WIDTH
        return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, outputs))

    def _energies(self, positions: Tensor) -> Tensor:
        apart = positions.index_select(0, self.centres) - positions.index_select(0, self.neighbours)
        distances = torch.linalg.vector_norm(apart, dim=1, keepdim=True)
        basis = torch.exp(-10 * (distances - self.radii) ** 2)
        x = self.embed(self.elements)
        for make_filter, update in zip(self.filters, self.updates, strict=True):
            messages = x.index_select(0, self.neighbours) * make_filter(basis)
            x = x + update(_sum_rows(messages, self.centres, len(x)))
        return _sum_rows(self.atom_energy(x), self.molecule, len(self.energies))

    def forward(self) -> Tensor:
        positions = self.positions.clone().requires_grad_()
        energies = self._energies(positions)
        (forces,) = torch.autograd.grad(-energies.sum(), positions, create_graph=True)
        energy_loss = functional.mse_loss(energies, self.energies)
        return energy_loss + functional.mse_loss(forces, self.forces)
