"""The steps, by name. None of them mentions samesum."""

from bench.models.base import Model
from bench.models.graphs import Gat, Gcn
from bench.models.language import Experts, Transformer
from bench.models.molecules import Gin, SchNet
from bench.models.points import Pillars
from bench.models.recommender import Recommender, SparseRecommender

MODELS: dict[str, type[Model]] = {
    "gcn": Gcn,
    "gat": Gat,
    "gin": Gin,
    "schnet": SchNet,
    "moe": Experts,
    "dlrm_sparse": SparseRecommender,
    "dlrm_dense": Recommender,
    "lm": Transformer,
    "voxels": Pillars,
}

__all__ = ["MODELS", "Model"]
