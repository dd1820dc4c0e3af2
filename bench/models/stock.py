"""Models as other libraries ship them. Each imports its library, so a missing one fails alone."""

from typing import Any

import torch
import torch_geometric.nn as geometric
from torch import Tensor, nn
from torch.nn import functional

from bench.models.base import Model, owners, skewed_ids


class _Stock(Model):
    net: Any

    def optimiser(self) -> torch.optim.Optimizer:
        """Gentle, so that rounding does not change which boxes a detector's second step picks."""
        return torch.optim.SGD(self.parameters(), lr=1e-5, momentum=0.9)


class _SampledBatch(_Stock):
    """1,024 seeds, with 10 neighbours for each node in each of two hops."""

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        seeds = 8 if tiny else 1024
        nodes, targets = 80 * seeds, owners(11 * seeds, 10)
        self.edges = torch.stack([skewed_ids(nodes, len(targets), 1.5), targets])
        self.features, self.labels = torch.randn(nodes, 128), torch.randint(47, (seeds,))

    def forward(self) -> Tensor:
        scores = self.net(self.features, self.edges)
        return functional.cross_entropy(scores[: len(self.labels)], self.labels)


class Sage(_SampledBatch):
    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        self.net = geometric.GraphSAGE(128, 256, 3, 47)


class GraphTransformer(_SampledBatch):
    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        layers = [geometric.TransformerConv(128, 32, heads=4) for _ in range(2)]
        self.net = geometric.Sequential("x, edges", [(x, "x, edges -> x") for x in layers])


def _molecules(count: int, atoms: int, bonds: int) -> tuple[Tensor, Tensor]:
    """Their edges, and each atom's molecule."""
    starts = torch.randint(atoms, (count * bonds,))
    pairs = torch.stack([starts, (starts + torch.randint_like(starts, 1, atoms)) % atoms])
    pairs += owners(count, bonds) * atoms
    return torch.cat([pairs, pairs.flip(0)], 1), owners(count, atoms)


class Pna(_Stock):
    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        self.targets = torch.randn(4 if tiny else 512, 1)
        self.edges, self.molecule = _molecules(len(self.targets), 24, 26)
        self.features = torch.randn(len(self.molecule), 75)
        how = {
            "aggregators": ["mean", "min", "max", "std"],
            "scalers": ["identity", "amplification", "attenuation"],
            "deg": self.edges[1].bincount().bincount(),
        }
        self.net = geometric.PNA(75, 75, 4, 1, norm="batch_norm", towers=5, jk="last", **how)

    def forward(self) -> Tensor:
        atoms = self.net(self.features, self.edges)
        pooled = geometric.global_add_pool(atoms, self.molecule, len(self.targets))
        return functional.l1_loss(pooled, self.targets)


class Equivariant(_Stock):
    """Energies and forces by e3nn's message passing."""

    def __init__(self, tiny: bool) -> None:
        from e3nn.nn.models.v2106.gate_points_networks import NetworkForAGraphWithAttributes

        super().__init__(tiny)
        edges, molecule = _molecules(2 if tiny else 32, 21, 150)
        self.positions = torch.randn(len(molecule), 3)
        self.graph = {
            "edge_index": edges,
            "batch": molecule,
            "node_input": torch.randn(len(molecule), 4),
            "node_attr": torch.ones(len(molecule), 1),
            "edge_attr": torch.ones(edges.shape[1], 1),
        }
        how = {"mul": 2, "layers": 1} if tiny else {"mul": 16, "layers": 2}
        self.net = NetworkForAGraphWithAttributes("4x0e", "0e", "0e", "0e", 5.0, 14, 21, **how)

    def forward(self) -> Tensor:
        positions = self.positions.clone().requires_grad_()
        energies = self.net({**self.graph, "pos": positions})
        (forces,) = torch.autograd.grad(energies.sum(), positions, create_graph=True)
        return (energies - 1).square().mean() + forces.square().mean()


def _boxes(count: int) -> Tensor:
    """Each has a centre and its sides, within the unit square."""
    return torch.cat([0.3 + 0.4 * torch.rand(count, 2), 0.05 + 0.5 * torch.rand(count, 2)], 1)


class DeformableDetr(_Stock):
    def __init__(self, tiny: bool) -> None:
        import transformers

        super().__init__(tiny)
        side, layers = (64, 2) if tiny else (640, 6)
        backbone = transformers.ResNetConfig(out_features=["stage2", "stage3", "stage4"])
        config = transformers.DeformableDetrConfig(
            backbone_config=backbone, encoder_layers=layers, decoder_layers=layers, num_labels=91
        )
        self.net = transformers.DeformableDetrForObjectDetection(config)
        self.images = torch.randn(2, 3, side, side)
        self.labels = [
            {"class_labels": torch.randint(91, (7,)), "boxes": _boxes(7)} for _ in self.images
        ]

    def forward(self) -> Tensor:
        return self.net(pixel_values=self.images, labels=self.labels).loss


class FasterRcnn(_Stock):
    def __init__(self, tiny: bool) -> None:
        from torchvision import models, ops

        super().__init__(tiny)
        side = 64 if tiny else 800
        self.net = models.detection.fasterrcnn_resnet50_fpn(
            weights_backbone=None, min_size=side, box_batch_size_per_image=16 if tiny else 512
        )
        self.images = list(torch.rand(2, 3, side, side))
        boxes = (side * ops.box_convert(_boxes(7), "cxcywh", "xyxy") for _ in self.images)
        self.targets = [{"boxes": x, "labels": torch.randint(1, 91, (7,))} for x in boxes]

    def forward(self) -> Tensor:
        return torch.stack(list(self.net(self.images, self.targets).values())).sum()


class _Segmenting(_Stock):
    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        self.images = torch.randn((2, 3, 64, 64) if tiny else (4, 3, 512, 512))
        self.labels = torch.randint(21, self.images[:, 0].shape)


class DeepLab(_Segmenting):
    def __init__(self, tiny: bool) -> None:
        from torchvision.models.segmentation import deeplabv3_resnet50

        super().__init__(tiny)
        self.net = deeplabv3_resnet50(weights_backbone=None)

    def forward(self) -> Tensor:
        return functional.cross_entropy(self.net(self.images)["out"], self.labels)


class Segformer(_Segmenting):
    def __init__(self, tiny: bool) -> None:
        import transformers

        super().__init__(tiny)
        config = transformers.SegformerConfig(num_labels=21)
        self.net = transformers.SegformerForSemanticSegmentation(config)

    def forward(self) -> Tensor:
        return self.net(pixel_values=self.images, labels=self.labels).loss


class T5(_Stock):
    def __init__(self, tiny: bool) -> None:
        import transformers

        super().__init__(tiny)
        config = transformers.T5Config(num_layers=1 if tiny else 6, decoder_start_token_id=0)
        self.net = transformers.T5ForConditionalGeneration(config)
        self.tokens = skewed_ids(config.vocab_size, 32 if tiny else 4096, 4).view(8, -1)

    def forward(self) -> Tensor:
        return self.net(input_ids=self.tokens, labels=self.tokens).loss


class Swin(_Stock):
    NAME, SIDE = "swin_tiny_patch4_window7_224", 224

    def __init__(self, tiny: bool, **how: Any) -> None:
        import timm

        super().__init__(tiny)
        self.net: nn.Module = timm.create_model(self.NAME, **how)
        self.images = torch.randn(1 if tiny else 32, 3, self.SIDE, self.SIDE)
        self.labels = torch.randint(1000, (len(self.images),))

    def forward(self) -> Tensor:
        return functional.cross_entropy(self.net(self.images), self.labels)


class ResizedVit(Swin):
    """At another size than its own, for which it resamples its positions with antialiasing."""

    NAME, SIDE = "vit_small_patch16_224", 192

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny, dynamic_img_size=True)
