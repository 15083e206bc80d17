"""Who is in which group, where that is known only by chances and perhaps by a survey."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.codes import NONE
from auditor.results.record import Interval
from auditor.statistics.intervals import ALPHA
from auditor.statistics.left_out import FALSE_ALARMS, crossed, fifths, suspects
from auditor.statistics.population import SMALL_GROUP, Selection
from auditor.statistics.rows import Rows

BANDS = 20
LEAST_SURVEYED = 5  # in each of two groups, for a survey to be used
ASSURANCE = 1.645  # standard errors to spare, so that nine surveys in ten are enough
LEAST_SURVEY = 500  # a smaller one is noisier than its formula, as it also refits the chances
RAKING_LEVEL = 0.02  # of the test that the surveyed differ, past which they are reweighted
PRIOR_ROWS = 1  # surveyed, by which a cell's rate of being surveyed is drawn to the overall one


def has_survey(rows: Rows) -> bool:
    return bool((np.bincount(rows.groups + 1)[1:] >= LEAST_SURVEYED).sum() > 1)


def _filled(chances: np.ndarray) -> np.ndarray:
    """A row with no chances takes the mean ones. The survey corrects that as it does any other."""
    known = ~np.isnan(chances[:, 0])
    usual = chances[known].mean(axis=0) if known.any() else 1 / chances.shape[1]
    return np.where(known[:, None], chances, usual)


def _traits(rows: Rows) -> list[np.ndarray]:
    assert rows.chances is not None
    found = [rows.outcome_cells, fifths(_filled(rows.chances)[:, 0])]
    if rows.has_scores:
        found.append(fifths(rows.scores))
    return found + [codes for codes in (rows.periods, rows.strata) if codes is not None]


def _are_unlike(
    rows: Rows, traits: list[np.ndarray], periods: np.ndarray | None, level: float
) -> bool:
    surveyed = rows.groups != NONE
    if surveyed.all():
        return False
    rarer = surveyed if surveyed.mean() < 0.5 else ~surveyed
    return bool(suspects(Selection(~rarer, {"no_split": rarer}), traits, [periods], (), level))


def survey_is_unlike(rows: Rows) -> bool:
    """Returns whether the surveyed differ from the rest of their period."""
    cells, bands, *others = _traits(rows)
    likeliest = rows.likeliest_groups
    together = [crossed(likeliest, cells), crossed(likeliest, rows.decided)]
    return _are_unlike(
        rows, [cells, bands, *others, rows.decided, *together], rows.periods, FALSE_ALARMS
    )


def _chance_of_survey(rows: Rows) -> np.ndarray:
    """Each row's, raked to every trait by which the surveyed could differ."""
    surveyed = rows.groups != NONE
    chance = np.full(len(rows), surveyed.mean())
    for codes in 3 * _traits(rows) if _are_unlike(rows, _traits(rows), None, RAKING_LEVEL) else ():
        seen, expected = (np.bincount(codes + 1, each) + PRIOR_ROWS for each in (surveyed, chance))
        chance = np.minimum(chance * (seen / expected)[codes + 1], 1)
    return chance


def corrected(rows: Rows, values: np.ndarray) -> np.ndarray:
    """Returns (rows, groups) of memberships that are unbiased however poor the chances are.

    The chances are first refitted to the survey, each surveyed row's without its own answer.
    """
    assert rows.chances is not None
    surveyed = rows.groups != NONE
    answers = (rows.groups[:, None] == np.arange(len(rows.names))).astype(float)
    guesses = _filled(rows.chances)
    ranks = (
        pd.Series(values).rank().to_numpy()
    )  # or a few huge amounts would carry the fit far beyond the survey
    centred = (ranks - ranks.mean()) / (ranks.std() or 1)
    inputs = np.column_stack([guesses, centred])
    if surveyed.sum() >= max(SMALL_GROUP, 10 * inputs.shape[1]):
        own = inputs[surveyed]
        inverse = np.linalg.inv(own.T @ own + np.eye(own.shape[1]))
        misses = (answers - guesses)[surveyed]
        moves = inputs @ (inverse @ own.T @ misses)
        leverage = np.einsum("ij,jk,ik->i", own, inverse, own)[:, None]
        moves[surveyed] = misses - (misses - moves[surveyed]) / (1 - leverage)
        guesses = guesses + moves
    return guesses + (answers - guesses) * (surveyed / _chance_of_survey(rows))[:, None]


def expected_covariance(rows: Rows, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Returns (groups, groups): that of the corrected means, over surveys that might be drawn.

    It counts every row, so it knows of rare large values that this survey happened to miss.
    """
    assert rows.chances is not None
    chances = _filled(rows.chances)
    squares = (weights * residuals) ** 2
    unsure = squares / _chance_of_survey(rows)
    products = np.diag(unsure @ chances) - (chances.T * (unsure - squares)) @ chances
    sizes = np.maximum(weights @ chances, 1e-300)
    return products / sizes / sizes[:, None]


def calibrated_limits(
    chances: np.ndarray, values: np.ndarray, weights: np.ndarray, counted: np.ndarray
) -> Interval:
    """Returns the least and the most that one group's mean can be, if its chances are calibrated.

    Among rows with about the same chance, the group may be any that share of them (Kallus, Mao and
    Zhou 2022). The mean is of the `counted` rows, and is found by Dinkelbach's method.
    """
    bands = np.round(chances * BANDS).astype(int)
    sizes = np.bincount(bands, weights)
    starts = (np.cumsum(sizes) - sizes)[bands]
    quotas = np.bincount(bands, weights * chances)[bands]

    def most(own: np.ndarray) -> float:
        mean = float(own[counted].min())
        for _ in range(12):
            order = np.lexsort((-(own - mean) * counted, bands))
            ahead = np.cumsum(weights[order]) - weights[order] - starts[order]
            taken = np.clip(quotas[order] - ahead, 0, weights[order]) * counted[order]
            if taken.sum() <= 0:
                return float(own[counted].max())
            mean = float(taken @ own[order] / taken.sum())
        return mean

    values = np.where(counted, values, 0)
    return -most(-values), most(values)


def survey_share_needed(
    chances: np.ndarray, values: np.ndarray, margin: float, comparisons: int
) -> float:
    """Returns the share of rows to survey, for a gap between two groups to be within `margin`."""
    parts = (values - values.mean())[:, None] / chances.sum(axis=0) * [1, -1]
    known = float((chances * parts**2).sum())
    unsure = known - float(((chances * parts).sum(axis=1) ** 2).sum())
    errors = ndtri(1 - ALPHA / 2 / comparisons) + ASSURANCE
    room = (margin / errors) ** 2 - known
    return 1.0 if room <= 0 else unsure / (room + unsure)
