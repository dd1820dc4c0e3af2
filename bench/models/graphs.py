"""Classifying the nodes of one graph, of the size of ogbn-arxiv."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv

from bench.models.base import Model, skewed_ids

FEATURES, CLASSES = 128, 40


class _Citations(Model):
    """Each citation is an edge both ways, and each node has a loop. Hubs have 13,000 edges."""

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        nodes, citations = (300, 2_000) if tiny else (169_343, 1_166_243)
        citing = torch.randint(nodes, (citations,))
        cited = torch.randperm(nodes)[skewed_ids(nodes, citations, 2.7)]
        loops = torch.arange(nodes)
        sources, targets = torch.cat([citing, cited, loops]), torch.cat([cited, citing, loops])
        self.edges = torch.stack([sources, targets])
        self.features = torch.randn(nodes, FEATURES)
        self.labels = torch.randint(CLASSES, (nodes,))


class Gcn(_Citations):
    """Three graph convolutions, with the edges' weights worked out beforehand."""

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        degrees = self.edges[1].bincount()
        self.weights = degrees.rsqrt()[self.edges].prod(0)
        widths = itertools.pairwise([FEATURES, 256, 256, CLASSES])
        self.layers = nn.ModuleList(GCNConv(*pair, normalize=False) for pair in widths)

    def forward(self) -> Tensor:
        *hidden, last = self.layers
        x = self.features
        for layer in hidden:
            x = layer(x, self.edges, self.weights).relu()
        return functional.cross_entropy(last(x, self.edges, self.weights), self.labels)


class Gat(_Citations):
    """Two layers of graph attention, each with four heads."""

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        self.layers = nn.ModuleList(
            GATConv(FEATURES, FEATURES // 4, heads=4, add_self_loops=False) for _ in range(2)
        )
        self.classify = nn.Linear(FEATURES, CLASSES)

    def forward(self) -> Tensor:
        x = self.features
        for layer in self.layers:
            x = functional.elu(layer(x, self.edges))
        return functional.cross_entropy(self.classify(x), self.labels)
