"""The steps, by name. None of them mentions samesum."""

from bench.models import stock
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

STOCK_MODELS: dict[str, type[Model]] = {
    "sage": stock.Sage,
    "graph_transformer": stock.GraphTransformer,
    "pna": stock.Pna,
    "e3nn": stock.Equivariant,
    "deformable_detr": stock.DeformableDetr,
    "segformer": stock.Segformer,
    "t5": stock.T5,
    "faster_rcnn": stock.FasterRcnn,
    "deeplab": stock.DeepLab,
    "swin": stock.Swin,
    "vit": stock.ResizedVit,
}

__all__ = ["MODELS", "STOCK_MODELS", "Model"]
