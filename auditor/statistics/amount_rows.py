"""The rows of a model that gives amounts, and the factors that a comparison allows for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auditor.measures.amounts import ERROR_SIZE, FAVOURED
from auditor.measures.measure import OTHER_SIDE, Measure, RateKind, RateOf, Side
from auditor.statistics.covariates import Covariates, cells_of
from auditor.statistics.left_out import crossed, fifths
from auditor.statistics.rows import Possible, Rows

BANDS = 20
FAR_OUT = 3  # interquartile ranges, as in Tukey's outer fence
DETACHED = 2  # times as far out as the value before it, which no smooth tail is
ROUNDING = 1e-6
LEAST_AMOUNT = 0.01  # of the mean amount: where amounts are weights, a smaller one counts as this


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
    ties_favoured: bool = False  # whether those at the median count as on its favourable side

    def terms(self, rate: RateOf) -> tuple[np.ndarray, np.ndarray]:
        counted = ~np.isnan(self.predictions)
        if rate.kind.needs_outcomes:
            counted &= self.has_outcome
        predictions = self.predictions
        if rate.kind == FAVOURED and counted.any():
            predictions = (self.better or 1) * (predictions - self._median(counted))
            predictions = predictions + (self.ties_favoured & (predictions == 0))
        if rate.kind.by_amount:
            predictions = self._as_weights()
        return counted, np.where(counted, rate.kind.value(self.amounts, predictions), 0)

    def _as_weights(self) -> np.ndarray:
        usual = np.abs(np.nan_to_num(self.predictions)).sum() / max(len(self), 1)
        return np.fmax(self.predictions, LEAST_AMOUNT * (usual or 1))

    def weighed_for(self, kinds: Iterable[RateKind]) -> Self:
        by_amount = any(kind.by_amount for kind in kinds)
        return self._reweighed(self._as_weights()) if by_amount else self

    def counting_ties(self, measure: Measure) -> Self | None:
        return replace(self, ties_favoured=True) if FAVOURED in measure.kinds else None

    def numbers_of(self, factor: int) -> np.ndarray | None:
        is_number = self.factors is not None and self.numeric[factor]
        return np.asarray(self.factors)[:, factor] if is_number else None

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
        predictions, amounts = _without_detached(self.predictions), _without_detached(self.amounts)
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

    def covariates(self, measure: Measure, rate: RateOf) -> Covariates | None:
        if self.factors is None:
            return None
        return Covariates.of_factors(self.factors, self.numeric, self.weight)

    def cells(self) -> np.ndarray | None:
        if self.factors is None or all(self.numeric):
            return None
        return cells_of(self.factors[:, ~np.array(self.numeric)])

    def inner_strata(self, measure: Measure, rate: RateOf) -> None:
        return None  # each part is fitted with the factors themselves

    def strata_for(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """Returns bands of the value that the factors predict, to pair like with like."""
        if (covariates := self.covariates(measure, rate)) is None:
            return None
        values = self.terms(rate)[1]
        usual = (values - covariates.unexplained(values)).round(9)
        return np.searchsorted(np.quantile(usual, np.arange(1, BANDS) / BANDS), usual)


def _without_detached(values: np.ndarray) -> np.ndarray:
    """Returns the values, with NaN for those that are far out and detached from the rest.

    A long tail, as costs have, is left as it is: cutting it would make a gap of its own.
    """
    known = values[~np.isnan(values)]
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75]) if len(known) else (0, 0, 0)
    if low == high:
        return values
    # Placeholders can fill a whole quartile, and move the median distance far less.
    spread = min(high - low, 2 * np.median(np.abs(known - middle)) or np.inf)
    ends = []
    for side in (-1, 1):
        distances = np.sort(side * (known - middle))
        distances = np.maximum(distances, FAR_OUT * spread / DETACHED)
        breaks = np.flatnonzero(distances[1:] > DETACHED * distances[:-1])
        ends.append(middle + side * distances[breaks[0]] if len(breaks) else side * np.inf)
    is_usual = (values >= ends[0] - ROUNDING * spread) & (values <= ends[1] + ROUNDING * spread)
    return np.where(is_usual, values, np.nan)
