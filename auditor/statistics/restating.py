"""Telling that a factor which a criterion allows for is only the model's own output again."""

import numpy as np
import pandas as pd

from auditor.statistics.left_out import crossed
from auditor.statistics.rows import Rows

NEARLY_ALL = 0.99
BANDS = 100
MOST = 0.9  # of the output's variance. Allowing for such a factor can leave a tenth of any gap.


def restates_output(rows: Rows, factor: int) -> bool:
    """Returns whether a factor is a copy or a banding of the scores, or settles the decisions."""
    if rows.strata is None:
        return False
    scores = rows.scores.astype(float)
    if (values := rows.numbers_of(factor)) is None:
        codes = np.asarray(rows.allowing_for([factor]).strata)
        values = _mean_by(codes, scores, rows.people)
        if not rows.has_scores:  # decisions of one kind have no order among themselves
            left = np.average((scores - values) ** 2, weights=rows.people)
            return bool(left < (1 - NEARLY_ALL) * np.cov(scores, fweights=rows.people))
    known = ~np.isnan(values)
    return any(_never_falls(sign * values[known], scores[known]) for sign in (1, -1))


def nearly_output(rows: Rows, factor: int) -> bool:
    """Returns whether a factor tells most of the scores' order, without restating them.

    A number may do so only within the categories that are allowed for, as a price does by region.
    """
    ranks = _ranks(rows.scores)
    backdrops = [np.zeros(len(rows), dtype=int)]
    if (numbers := rows.numbers_of(factor)) is None:
        codes = np.asarray(rows.allowing_for([factor]).strata)
    else:
        edges = np.nanquantile(numbers, np.linspace(0, 1, BANDS + 1)[1:-1])
        codes = np.where(np.isnan(numbers), BANDS, np.searchsorted(edges, numbers))
        backdrops += [cells] if (cells := rows.cells()) is not None else []
    tells = any(
        _variance_within(crossed(each, codes), ranks, rows.people)
        < (1 - MOST) * _variance_within(each, ranks, rows.people)
        for each in backdrops
    )
    return tells and not restates_output(rows, factor)


def _variance_within(codes: np.ndarray, values: np.ndarray, people: np.ndarray) -> float:
    """Returns the unbiased variance among those who share a code, or NaN if nobody does."""
    freedom = people.sum() - len(np.unique(codes))
    return people @ (values - _mean_by(codes, values, people)) ** 2 / (freedom or np.nan)


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def _mean_by(codes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    means = np.bincount(codes, weights * values) / np.maximum(np.bincount(codes, weights), 1)
    return means[codes]


def _never_falls(values: np.ndarray, scores: np.ndarray) -> bool:
    """Whether the values, in the order of the scores, fall far more seldom than shuffled ones."""
    if len(values) < 2:
        return False
    shuffled = np.random.default_rng(0).permutation(len(values))
    ordered = shuffled[np.argsort(scores[shuffled], kind="stable")]
    falls, by_chance = (np.sum(np.diff(values[each]) < 0) for each in (ordered, shuffled))
    # Two runs of one factor fall only once, as where other factors add a step to a tariff.
    follows = np.corrcoef(np.arange(len(values)), _ranks(values[ordered]))[0, 1] if by_chance else 0
    ties = 1 - np.sum(np.unique(values, return_counts=True)[1] ** 3.0) / len(values) ** 3
    return bool(falls < (1 - NEARLY_ALL) * by_chance and follows > NEARLY_ALL * np.sqrt(ties))
