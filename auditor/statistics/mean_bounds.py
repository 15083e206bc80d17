"""How far the rows that are left out could move a ratio of groups' means."""

import numpy as np

from auditor.results.findings import Estimate
from auditor.statistics.left_out import Reach
from auditor.statistics.means import Means


def mean_limits(
    values: np.ndarray, groups: np.ndarray, counted: np.ndarray, outside: np.ndarray, count: int
) -> np.ndarray:
    """(2, groups): the least and the most that each mean could be with some of those `outside`.

    One of them with a negative group could be in any, and a NaN could be any value from 0 to 1.
    """
    limits = np.full((2, count), np.nan)
    for group in np.unique(groups[counted]):
        own = values[counted & (groups == group)]
        joining = values[outside & ((groups == group) | (groups < 0))]
        sizes = len(own) + np.arange(len(joining) + 1)
        rising = np.sort(np.nan_to_num(joining, nan=0))
        falling = np.sort(np.nan_to_num(joining, nan=1))[::-1]
        limits[0, group] = (np.cumsum(np.append(own.sum(), rising)) / sizes).min()
        limits[1, group] = (np.cumsum(np.append(own.sum(), falling)) / sizes).max()
    return limits


def ratio_reach(means: Means, ratio: Estimate, limits: np.ndarray) -> Reach:
    """Of 1 − ratio, where each mean lies within its `limits`. The relative error stays as it is."""
    lower, higher = np.hstack([means.pairs, means.pairs[::-1]])
    lowest, highest = limits
    with np.errstate(invalid="ignore", divide="ignore"):
        worst = float(np.nanmin(lowest[lower] / highest[higher], initial=ratio.value))
        best = float(np.nanmin(highest[lower] / lowest[higher], initial=1))
    if not ratio.value:
        return Reach((1 - best, 1), (max(1 - best - ratio.interval[1], 0), 1))
    below, above = (end / ratio.value for end in ratio.interval)
    return Reach((1 - best, 1 - worst), (max(1 - best * above, 0), 1 - worst * below))
