"""Trains a small recommender, stops it, and resumes it to the bits of an unbroken run.

It then gives the tables alone the same gradients on every device, and they end the same on each.
The dense layers are PyTorch's, so the whole model repeats on one kind of device only.

    python examples/train_recommender.py
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import samesum
import samesum.torch

USERS, FILMS, GENRES, DIM = 300, 500, 4, 16
BATCH, HISTORY = 256, 5
RATE, EPS = 0.2, 1e-8


def batch(step: int) -> tuple[Tensor, Tensor, Tensor]:
    """Bags of a user, of a film and of the user's last films, and whether the user likes the film.

    A film's genre and a user's taste are their ids modulo the number of genres.
    """
    generator = torch.Generator().manual_seed(step)
    user = torch.randint(USERS, (BATCH,), generator=generator)
    film = torch.randint(FILMS, (BATCH,), generator=generator)
    seen = torch.randint(FILMS // GENRES, (BATCH, HISTORY), generator=generator) * GENRES
    ids = torch.cat([user, film, (seen + user[:, None] % GENRES).flatten()])
    offsets = torch.cat([torch.arange(2 * BATCH), 2 * BATCH + HISTORY * torch.arange(BATCH + 1)])
    return ids, offsets, (user % GENRES == film % GENRES).float()


class Training:
    """bfloat16 tables under row-wise Adagrad, and float32 layers under PyTorch's Adam."""

    def __init__(self, device: str) -> None:
        torch.manual_seed(0)
        self.bags = samesum.torch.EmbeddingBags([USERS, FILMS, FILMS], DIM, dtype=torch.bfloat16)
        torch.nn.init.normal_(self.bags.weight, std=0.1)
        self.layers = torch.nn.Sequential(
            torch.nn.Flatten(),
            torch.nn.Linear(3 * DIM, 32),
            torch.nn.ReLU(),
            torch.nn.Linear(32, 1),
        )
        self.bags.to(device)
        self.layers.to(device)
        self.optimisers = [
            samesum.torch.optim.RowwiseAdagrad(self.bags.parameters(), lr=RATE, eps=EPS),
            torch.optim.Adam(self.layers.parameters(), lr=0.01),
        ]
        self.parts: list[Any] = [self.bags, self.layers, *self.optimisers]
        self.losses: list[float] = []
        self.gradients: list[dict[str, Tensor]] = []

    def run(self, steps: range) -> None:
        for step in steps:
            ids, offsets, likes = (x.to(self.bags.weight.device) for x in batch(step))
            scores = self.layers(self.bags(ids, offsets).float())[:, 0]
            loss: Any = torch.nn.functional.binary_cross_entropy_with_logits(scores, likes)
            loss.backward()
            samesum.torch.optim.clip_grad_norm_([self.bags.weight, *self.layers.parameters()], 1)
            self.keep(loss, self.bags.weight.grad)
            for optimiser in self.optimisers:
                optimiser.step()
                optimiser.zero_grad()

    def keep(self, loss: Tensor, grad: Any) -> None:
        """For the report alone. A real step would not wait for these."""
        index, source, _, values = grad.entries()
        self.gradients.append({"grad": values.cpu(), "index": index.cpu(), "source": source.cpu()})
        self.losses.append(loss.item())

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self.parts, state, strict=True):
            part.load_state_dict(saved)


def replayed(gradients: list[dict[str, Any]], device: str) -> str:
    """The digest of the tables after these gradients, with no model and no autograd."""
    table = Training("cpu").bags.weight.detach()
    options: dict[str, Any] = {"state": [torch.zeros(len(table))], "lr": RATE, "eps": EPS}
    for step, each in enumerate(gradients, 1):
        samesum.update(table, rule="rowwise_adagrad", step=step, device=device, **each, **options)
    return str(samesum.digest(table))


def claim(holds: bool, text: str) -> bool:
    print("yes:" if holds else "NO: ", text)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description="A recommender that resumes to the same bits.")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    if args.steps < 2:
        parser.error("--steps is below 2")
    samesum.torch.enable()

    unbroken, stopped, resumed = (Training(args.device) for _ in range(3))
    unbroken.run(range(args.steps))
    stopped.run(range(args.steps // 2))
    with tempfile.TemporaryDirectory() as folder:
        torch.save(stopped.state(), Path(folder, "checkpoint"))
        resumed.load(torch.load(Path(folder, "checkpoint")))
    resumed.run(range(args.steps // 2, args.steps))

    first, last, whole = unbroken.losses[0], unbroken.losses[-1], samesum.digest(unbroken.state())
    tables = samesum.digest(unbroken.bags.weight)
    claims = [
        claim(last < first / 2, f"the loss has more than halved, from {first:.4f} to {last:.4f}"),
        claim(samesum.digest(resumed.state()) == whole, f"the resumed run ends at {whole} too"),
    ]
    for device in map(str, samesum.devices()):
        try:
            is_same = replayed(unbroken.gradients, device) == tables
            claims.append(claim(is_same, f"on {device}, the tables alone end at {tables} too"))
        except NotImplementedError as refusal:  # such as a device that flushes subnormals
            print(f"{device} is left out: {refusal}")
    return 0 if all(claims) else 1


if __name__ == "__main__":
    sys.exit(main())
