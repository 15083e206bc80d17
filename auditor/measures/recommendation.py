"""The criteria for a recommender's lists. Each is the lowest group's mean over the highest's."""

from auditor.measures.measure import Measure

NDCG_RATIO = Measure(
    "ndcg_ratio",
    "NDCG ratio",
    "whether lists put what users go on to choose near the top equally well in each group",
    kinds=(),
    is_ratio=True,
)
RECALL_RATIO = Measure(
    "recall_ratio",
    "Recall ratio",
    "whether lists hold the same share of what users go on to choose in each group",
    kinds=(),
    is_ratio=True,
)
EXPOSURE_RATIO = Measure(
    "exposure_ratio",
    "Exposure ratio",
    "whether each group of items fills the lists in proportion to its share of the catalogue",
    kinds=(),
    is_ratio=True,
)
LIST_MEASURES = {each.name: each for each in (NDCG_RATIO, RECALL_RATIO, EXPOSURE_RATIO)}
