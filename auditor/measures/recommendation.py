"""The criteria for a recommender's lists. Each is the lowest group's mean over the highest's."""

from functools import partial

import numpy as np

from auditor.measures.classification import everyone, predicted
from auditor.measures.measure import Measure, RateKind

of_members = partial(
    RateKind, counted=everyone, value=predicted, per_class=False, needs_outcomes=False
)
QUALITY = of_members("quality", "The mean quality of the lists", whose=" with a link to be found")
EXPOSURE = of_members("exposure", "The share of the lists’ slots")
of_users = partial(Measure, kinds=(QUALITY,), is_ratio=True, reads="lists")
of_items = partial(Measure, kinds=(EXPOSURE,), is_ratio=True, reads="lists")


def ndcg(hits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    discounts = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    ideal = np.cumsum(discounts)[np.minimum(wanted, hits.shape[1]) - 1]
    return np.minimum(hits @ discounts / ideal, 1)


def recall(hits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return hits.sum(axis=1) / wanted


NDCG_RATIO = of_users(
    "ndcg_ratio",
    "NDCG ratio",
    "whether lists put what users go on to choose near the top equally well in each group",
    quality=ndcg,
)
RECALL_RATIO = of_users(
    "recall_ratio",
    "Recall ratio",
    "whether lists hold the same share of what users go on to choose in each group",
    quality=recall,
)
EXPOSURE_RATIO = of_items(
    "exposure_ratio",
    "Exposure ratio",
    "whether each group of items fills the lists in proportion to its share of the catalogue",
)


DEMAND_RATIO = of_items(
    "demand_ratio",
    "Exposure against demand",
    "whether each group of items fills the lists in proportion to how often users choose it",
    against_demand=True,
)
