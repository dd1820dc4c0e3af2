"""The steps, by name. None of them mentions samesum."""

from bench.steps.models.base import Model
from bench.steps.models.graphs import Gat, Gcn
from bench.steps.models.language import Experts, Transformer
from bench.steps.models.molecules import Gin, SchNet
from bench.steps.models.points import Pillars
from bench.steps.models.recommender import Recommender, SparseRecommender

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
COMPILED = ("gcn", "gat")
"""The steps that are also timed under torch.compile."""

__all__ = ["COMPILED", "MODELS", "Model"]
