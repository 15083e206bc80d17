"""What format 3 allowed for in a comparison of means, so that its folders still verify.

It gave each category a level of its own, and multiplied pairs of factors only where they were few.
It took each group's error from its own spread, however small the group.
"""

import itertools
from functools import cached_property

import numpy as np

from auditor.measures.measure import Measure, RateOf
from auditor.statistics.amount_rows import AmountRows
from auditor.statistics.assess import estimator_of
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.covariates import Covariates, curves, standardised
from auditor.statistics.estimator import Estimator
from auditor.statistics.fitted import Fitted
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.statistics.rows import Rows

MOST_PRODUCTS = 60
ROWS_PER_COLUMN = 20


def estimator_in_format_3(rows: Rows, measure: Measure, looks: int) -> Estimator:
    """Returns the interval method for these rows, with that format's covariates and errors."""
    if isinstance(rows, AmountRows):
        rows = _Amounts(**vars(rows))
    elif isinstance(rows, ClassRows):
        rows = _Classes(**vars(rows))
    found = estimator_of(rows, measure, looks)
    return _Means(found.everyone, measure, looks) if isinstance(found, MeanEstimator) else found


class _Fitted(Fitted):
    @cached_property
    def may_seem_alike(self) -> np.ndarray:
        return np.zeros(len(self.sizes), dtype=bool)


class _Means(MeanEstimator):
    def _fit(self, rows: Rows, rate: int) -> Fitted | None:
        fitted = super()._fit(rows, rate)
        return fitted and _Fitted(**vars(fitted))


def _levels(values: np.ndarray) -> np.ndarray:
    return (values[:, None] == np.unique(values)[1:]).astype(float)


class _Classes(ClassRows):
    def covariates(self, measure: Measure, rate: RateOf) -> Covariates | None:
        strata = self.strata_for(measure, rate)
        return None if strata is None else Covariates(_levels(strata))


class _Amounts(AmountRows):
    def cells(self) -> None:
        return None

    def covariates(self, measure: Measure, rate: RateOf) -> Covariates | None:
        if self.factors is None:
            return None
        factors = list(zip(self.factors.T, self.numeric, strict=True))
        columns = [
            curves(values) if is_number else _levels(values) for values, is_number in factors
        ]
        plain = [
            standardised(values)[:, None] if is_number else _levels(values)
            for values, is_number in factors
        ]
        pairs = list(itertools.combinations(plain, 2))
        products = sum(left.shape[1] * right.shape[1] for left, right in pairs)
        if products <= min(MOST_PRODUCTS, len(self) / ROWS_PER_COLUMN):
            columns += [(a[:, :, None] * b[:, None]).reshape(len(self), -1) for a, b in pairs]
        return Covariates(np.hstack(columns))
