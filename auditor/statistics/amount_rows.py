"""The rows of a model that gives amounts, and the factors that a comparison allows for."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import BSpline

from auditor.measures.amounts import ERROR_SIZE, FAVOURED
from auditor.measures.measure import OTHER_SIDE, Measure, RateKind, RateOf, Side
from auditor.statistics.group_means import unexplained
from auditor.statistics.left_out import crossed, fifths
from auditor.statistics.rows import Possible, Rows

MOST_KNOTS = 20
MOST_PRODUCTS = 60
ROWS_PER_COLUMN = 20
BANDS = 20
FAR_OUT = 3  # interquartile ranges, as in Tukey's outer fence


@dataclass(frozen=True, eq=False, kw_only=True)
class AmountRows(Rows):
    """`predictions` are the model's amounts and `amounts` the true ones, with NaN if unknown.

    `better` is 1 if people want more, −1 if less, and 0 if that is not stated. `factors` is
    (rows, columns), of which those that are `numeric` hold numbers and the others codes.
    """

    predictions: np.ndarray
    amounts: np.ndarray
    better: int
    factors: np.ndarray | None = None
    numeric: tuple[bool, ...] = ()

    def terms(self, rate: RateOf) -> tuple[np.ndarray, np.ndarray]:
        counted = ~np.isnan(self.predictions)
        if rate.kind.needs_outcomes:
            counted &= self.has_outcome
        predictions = self.predictions
        if rate.kind == FAVOURED and counted.any():
            predictions = (self.better or 1) * (predictions - self._median(counted))
        return counted, np.where(counted, rate.kind.value(self.amounts, predictions), 0)

    def _median(self, rows: np.ndarray) -> float:
        predictions = self.predictions[rows]
        if self.weights is None:
            return float(np.median(predictions))
        order = np.argsort(predictions)
        below = np.cumsum(self.weights[rows][order])
        return float(predictions[order][np.searchsorted(below, below[-1] / 2)])

    def possible(self, rate: RateOf) -> Possible:
        """A value that is unknown may be anywhere in the range of those that are known."""
        known, values = self.terms(rate)
        lowest = np.where(known, values, values[known].min())
        highest = np.where(known, values, values[known].max())
        return Possible(np.ones(len(self), dtype=bool), lowest, highest)

    def traits(self) -> Iterator[np.ndarray]:
        groups = self.likeliest_groups
        for values in (self.predictions, self.predictions - self.amounts):
            bands = fifths(values)
            yield from (bands, crossed(groups, bands))
        yield fifths(self.amounts)

    @property
    def scores(self) -> np.ndarray:
        return self.predictions

    @property
    def has_outcome(self) -> np.ndarray:
        return ~np.isnan(self.amounts)

    def worse_side(self, kind: RateKind) -> Side | None:
        if kind == ERROR_SIZE:
            return kind.worse
        if not self.better:
            return None
        return kind.worse if self.better > 0 or kind == FAVOURED else OTHER_SIDE[kind.worse]

    def tamed(self) -> Self | None:
        predictions, amounts = _fenced(self.predictions), _fenced(self.amounts)
        pairs = ((predictions, self.predictions), (amounts, self.amounts))
        if all(np.array_equal(*pair, equal_nan=True) for pair in pairs):
            return None
        return replace(self, predictions=predictions, amounts=amounts)

    def unadjusted(self) -> Self:
        return replace(self, strata=None, factors=None)

    def allowing_for(self, columns: list[int]) -> Self:
        assert self.factors is not None
        numeric = tuple(self.numeric[at] for at in columns)
        own = replace(self, factors=self.factors[:, columns], numeric=numeric)
        return Rows.allowing_for(own, columns)

    def covariates(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        return None if self.factors is None else design(self.factors, self.numeric)

    def strata_for(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """Returns bands of the value that the factors predict, to pair like with like."""
        if (covariates := self.covariates(measure, rate)) is None:
            return None
        values = self.terms(rate)[1]
        usual = (values - unexplained(values, covariates)).round(9)
        return np.searchsorted(np.quantile(usual, np.arange(1, BANDS) / BANDS), usual)


def _fenced(values: np.ndarray) -> np.ndarray:
    """Returns the values, with those that are far outside the quartiles drawn in to that fence."""
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.25, 0.75]) if len(known) else (0, 0)
    reach = FAR_OUT * (high - low)
    return values.clip(low - reach, high + reach) if reach else values


def _curves(values: np.ndarray) -> np.ndarray:
    """Returns a cubic spline's columns, with more knots for more rows, and a flag for blanks."""
    blank = np.isnan(values)
    if len(np.unique(values[~blank])) < 2:
        return blank[:, None].astype(float)
    values = np.where(blank, np.median(values[~blank]), values)
    count = int(np.clip(len(values) ** (1 / 3), 2, MOST_KNOTS))
    ends = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)))
    knots = np.pad(ends, 3, mode="edge")
    return np.column_stack([BSpline.design_matrix(values, knots, 3).toarray()[:, 1:], blank])


def most_covariates(factors: np.ndarray, numeric: tuple[bool, ...]) -> int:
    """Returns at most how many columns `design` makes."""
    widths = [
        MOST_KNOTS + 3 if is_number else len(np.unique(values))
        for values, is_number in zip(factors.T, numeric, strict=True)
    ]
    plain = [1 if is_number else width for width, is_number in zip(widths, numeric, strict=True)]
    products = sum(a * b for a, b in itertools.combinations(plain, 2))
    return sum(widths) + min(products, MOST_PRODUCTS)


def design(factors: np.ndarray, numeric: tuple[bool, ...]) -> np.ndarray:
    """Returns the covariates: a curve in each number and a level for each category.

    Products of pairs of factors are added where there are rows enough, as prices multiply.
    """
    columns = []
    plain = []
    for values, is_number in zip(factors.T, numeric, strict=True):
        if is_number:
            columns.append(_curves(values))
            filled = (
                np.nan_to_num(values - np.nanmean(values))
                if not np.isnan(values).all()
                else np.zeros(len(values))
            )
            plain.append(filled[:, None] / (filled.std() or 1))
        else:
            columns.append((values[:, None] == np.unique(values)[1:]).astype(float))
            plain.append(columns[-1])
    pairs = list(itertools.combinations(plain, 2))
    products = sum(left.shape[1] * right.shape[1] for left, right in pairs)
    if products <= min(MOST_PRODUCTS, len(factors) / ROWS_PER_COLUMN):
        columns += [
            (left[:, :, None] * right[:, None]).reshape(len(factors), -1)
            for left, right in pairs
            if left.size and right.size
        ]
    return np.hstack(columns)
