"""Training steps of models from PyTorch Geometric, e3nn, Transformers, torchvision and timm."""

from bench.cases import Case
from bench.models import STOCK_MODELS
from bench.tables import steps

problems = steps.problems


def cases(scale: float) -> list[Case]:
    return steps.cases(scale, STOCK_MODELS)
