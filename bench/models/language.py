"""Parts of language models, in bf16."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.models.base import Model, skewed_ids


def _weights(*shape: int) -> nn.Parameter:
    return nn.Parameter((0.02 * torch.randn(shape)).bfloat16())


class Experts(Model):
    """One mixture of experts: tokens are sorted by expert, and the outputs added back."""

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        sizes = (64, 32, 16, 8, 4) if tiny else (8_192, 2_048, 512, 64, 8)
        tokens, width, inner, experts, self.chosen = sizes
        self.tokens = torch.randn(tokens, width).bfloat16()
        self.project, self.router = _weights(width, width), _weights(width, experts)
        self.up, self.down = _weights(experts, width, inner), _weights(experts, inner, width)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.1)

    def forward(self) -> Tensor:
        x = self.tokens @ self.project
        top = (x @ self.router).float().softmax(-1).topk(self.chosen)
        gates, experts = top.values.flatten(), top.indices.flatten()
        by_expert = experts.argsort(stable=True)
        token, gates = by_expert // self.chosen, gates[by_expert]
        loads = experts.bincount(minlength=len(self.up)).tolist()
        shares = zip(
            torch.split(x[token], loads), self.up.unbind(), self.down.unbind(), strict=True
        )
        outputs = torch.cat([functional.silu(share @ up) @ down for share, up, down in shares])
        mixed = torch.zeros_like(x).index_add_(0, token, outputs * gates[:, None].to(x.dtype))
        return (x + mixed).float().square().mean()


class _Attention(nn.Module):
    HEAD_WIDTH = 64

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        spread = self.spread(functional.layer_norm(x, x.shape[-1:]))
        query, key, value = spread.unflatten(-1, (3, -1, self.HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        merged: Tensor = self.merge(heads.transpose(1, 2).flatten(2))
        return x + merged


class Transformer(Model):
    """Four layers of causal attention. As in preference tuning, `gather` picks the loss's terms."""

    def __init__(self, tiny: bool) -> None:
        super().__init__(tiny)
        words, width, texts, length = (100, 64, 2, 16) if tiny else (32_000, 512, 4, 2_048)
        self.texts = skewed_ids(words, texts * (length + 1), 4).view(texts, length + 1)
        layers = (_Attention(width) for _ in range(4))
        self.logits = nn.Sequential(nn.Embedding(words, width), *layers, nn.Linear(width, words))

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters())

    def forward(self) -> Tensor:
        seen, following = self.texts[:, :-1], self.texts[:, 1:, None]
        with torch.autocast(seen.device.type, torch.bfloat16):
            log_probabilities = torch.log_softmax(self.logits(seen).float(), -1)
            return -log_probabilities.gather(-1, following).mean()
