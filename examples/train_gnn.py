"""Trains stock PyTorch Geometric layers in bfloat16, twice, and compares the weights.

It does so on samesum, and on PyTorch's own scatters in both of its modes. The model's code is the
same each time. Features are seeded noise, and a node's class comes from its neighbours' features.

    python examples/train_gnn.py cora.edges
"""

import argparse
import contextlib
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric.nn import GATConv, SAGEConv
from torch_geometric.utils import to_undirected

import samesum
import samesum.torch

FEATURES, HIDDEN, HEADS, CLASSES = 64, 64, 4, 7
NODE_ID = re.compile(r"\d+(\.0|\.0{6})?|\d\.\d{18}e\+(0\d|1[0-4])")  # as floats are saved too
SPREADSHEET_ERROR = r"#N/A|#[A-Z/0]+[!?]"


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sage = SAGEConv(FEATURES, HIDDEN)
        self.attention = GATConv(HIDDEN, HIDDEN // HEADS, heads=HEADS)
        self.classifier = torch.nn.Linear(HIDDEN, CLASSES)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        x = self.sage(x, edges).relu()
        x = x + self.attention(x, edges).relu()
        scores: Tensor = self.classifier(x)
        return scores


def node_name(field: str) -> str:
    """A number is one node however it was saved."""
    if not NODE_ID.fullmatch(field) or Decimal(field) != int(Decimal(field)):
        raise ValueError(f"'{field}' is not a node's id: write each as a whole number")
    return str(int(Decimal(field)))


def read_edges(path: Path) -> Tensor:
    """(2, E), both ways and renumbered from 0, from two columns of ids that may have a header."""
    text = re.sub(SPREADSHEET_ERROR, "error", path.read_text("utf-8-sig"))  # it is no comment
    lines = text.translate(str.maketrans(",;|%", "   #")).splitlines()
    try:
        rows = np.loadtxt(lines, object, quotechar='"', ndmin=2)
    except ValueError as error:  # NumPy's advice, after the semicolon, is for programmers
        cause = str(error).partition(";")[0]
        raise ValueError(f"{cause}: keep only the two of ids, with no row numbers") from error
    if len(rows) and not any(re.match(r"[-+.]?\d", name) for name in rows[0]):
        rows = rows[1:]
    if not rows.size:
        raise ValueError("it has no edges")
    if rows.shape[1] != 2:
        raise ValueError(f"it has {rows.shape[1]} columns: keep only the two of ids")
    pairs = [[node_name(field) for field in row] for row in rows]
    _, nodes = np.unique(pairs, return_inverse=True)
    edges: Tensor = to_undirected(torch.from_numpy(nodes.reshape(-1, 2).T))
    return edges


def make_task(edges: Tensor) -> tuple[Tensor, Tensor]:
    """Each node's features and class."""
    nodes = int(edges.max()) + 1
    x = torch.randn(nodes, FEATURES, generator=torch.Generator().manual_seed(0))
    around = samesum.torch.aggregate(x[:, :CLASSES], edges[1], nodes, source=edges[0])
    return x.bfloat16(), around.argmax(1)


def train(x: Tensor, edges: Tensor, classes: Tensor, steps: int) -> tuple[Tensor, float, float]:
    """The final weights, the last loss, and the median seconds a step."""
    torch.manual_seed(0)
    network = Network().to(x.device, x.dtype)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(x, edges).float(), classes)
        torch.autograd.backward(loss)
        optimizer.step()
        last_loss = loss.item()  # waits for the device
        times.append(time.perf_counter() - start)
    samesum.synchronize()
    weights = torch.nn.utils.parameters_to_vector(network.parameters())
    return weights.detach(), last_loss, statistics.median(times)


@contextlib.contextmanager
def deterministic_torch() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


MODES: dict[str, Callable[[], contextlib.AbstractContextManager[object]]] = {
    "samesum": samesum.torch.reproducible,
    "torch": contextlib.nullcontext,
    "torch, deterministic": deterministic_torch,
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Trains a graph network twice in each mode.")
    parser.add_argument("edges", type=Path, help="a text file with two nodes' ids on each line")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps is at least 1")
    try:
        edges = read_edges(args.edges)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {args.edges}: {error}")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for the deterministic mode

    x, classes, edges = (part.to(args.device) for part in (*make_task(edges), edges))
    where = torch.cuda.get_device_name(x.device) if x.is_cuda else x.device
    print(f"{len(x):,} nodes, {edges.shape[1]:,} edges, {args.steps} steps in bfloat16 on {where}")
    print(f"{'scatters':<22}{'ms a step':>9}{'loss':>9}  weights of two runs")
    differing = {}
    for name, mode in MODES.items():
        with mode():
            first, _, _ = train(x, edges, classes, args.steps)
            second, loss, seconds = train(x, edges, classes, args.steps)
        report = samesum.compare(first, second)
        differing[name] = report.bit_differences
        verdict = f"{report.bit_differences:,} of {report.elements:,} differ"
        verdict = verdict if report.bit_differences else "same bits"
        print(f"{name:<22}{seconds * 1e3:9.2f}{loss:9.4f}  {verdict}")
    return 1 if differing["samesum"] else 0


if __name__ == "__main__":
    sys.exit(main())
