"""What a comparison of means allows for: cells of categories, and curves in numbers."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

MOST_KNOTS = 20
ROWS_PER_CELL = 20
SINGULAR = 1e-11  # of the largest eigenvalue, below which a direction holds only rounding error


@dataclass(frozen=True, eq=False)
class Cells:
    """A regression of its own in each cell. `codes` number the cells from 0.

    `inputs` is (rows, columns): a constant, then each number that has a slope in every cell.
    """

    codes: np.ndarray
    inputs: np.ndarray
    weights: np.ndarray

    @cached_property
    def _members(self) -> sparse.csr_array:
        return sparse.csr_array((self.weights, (self.codes, np.arange(len(self.codes)))))

    def _products(self, values: np.ndarray) -> np.ndarray:
        """Returns (cells, inputs, columns of values): their weighted sums of products."""
        return np.stack([self._members @ (each[:, None] * values) for each in self.inputs.T], 1)

    @cached_property
    def _squares(self) -> np.ndarray:
        return self._products(self.inputs)

    @cached_property
    def _inverses(self) -> np.ndarray:
        return np.linalg.pinv(self._squares, SINGULAR, hermitian=True)

    @cached_property
    def freedom(self) -> int:
        """How many degrees of freedom the cells take, beyond one mean for everybody."""
        return round(np.einsum("cij,cji->", self._inverses, self._squares)) - 1

    def explained(self, values: np.ndarray) -> np.ndarray:
        """Returns what the cells predict of each column of values, less its overall mean."""
        columns = values.reshape(len(values), -1)
        slopes = self._inverses @ self._products(columns)
        predicted = np.zeros(columns.shape) - np.average(columns, axis=0, weights=self.weights)
        for at, each in enumerate(self.inputs.T):
            predicted += each[:, None] * slopes[self.codes, at]
        return predicted.reshape(values.shape)


@dataclass(frozen=True, eq=False)
class Covariates:
    """`columns` is (rows, columns), each with one coefficient for everybody."""

    columns: np.ndarray
    cells: Cells | None = None

    @classmethod
    def of_strata(cls, strata: np.ndarray, weights: np.ndarray) -> "Covariates":
        """Returns a level for each stratum."""
        return cls.of_factors(strata[:, None], (False,), weights)

    @classmethod
    def of_factors(
        cls, factors: np.ndarray, numeric: tuple[bool, ...], weights: np.ndarray
    ) -> "Covariates":
        """Returns a cell for each combination of categories, and a curve in each number.

        Prices multiply, so each number also has a slope in each cell, and with each other number.
        Numbers may be codes, so where there are rows enough, each value has a cell instead.
        """
        is_number = np.array(numeric)
        if is_number.any() and cells_of(factors).max() < len(factors) / ROWS_PER_CELL:
            is_number[:] = False
        numbers = list(factors.T[is_number])
        plain = [standardised(each) for each in numbers]
        products = [left * right for left, right in itertools.combinations(plain, 2)]
        nothing = np.empty((len(factors), 0))
        columns = np.column_stack([nothing, *map(curves, numbers), *products])
        if is_number.all():
            return cls(columns)
        inputs = np.column_stack([np.ones(len(factors)), *plain])
        return cls(columns, Cells(cells_of(factors[:, ~is_number]), inputs, weights))

    @property
    def freedom(self) -> int:
        """How many degrees of freedom they take."""
        return self.columns.shape[1] + (self.cells.freedom if self.cells else 0)

    def by_cells(self, values: np.ndarray) -> np.ndarray | float:
        """Returns what the cells alone predict of the values, less their mean."""
        return self.cells.explained(values) if self.cells else 0

    def unexplained(self, values: np.ndarray) -> np.ndarray:
        """Returns what a regression on the covariates leaves of each column."""
        values = values - self.by_cells(values)
        inputs = np.column_stack([np.ones(len(values)), self.columns - self.by_cells(self.columns)])
        inverse = np.linalg.pinv(inputs.T @ inputs, SINGULAR, hermitian=True)
        return values - inputs @ (inverse @ (inputs.T @ values))


def cells_of(categories: np.ndarray) -> np.ndarray:
    """Returns a code from 0 for each row's combination of values, from (rows, columns)."""
    codes = np.zeros(len(categories), dtype=np.int64)
    for column in categories.T:
        levels, own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(levels) + own, return_inverse=True)[1]
    return codes


def standardised(values: np.ndarray) -> np.ndarray:
    """Returns the numbers less their mean and over their spread. A blank is 0."""
    if np.isnan(values).all():
        return np.zeros(len(values))
    filled = np.nan_to_num(values - np.nanmean(values))
    return filled / (filled.std() or 1)


def curves(values: np.ndarray) -> np.ndarray:
    """Returns a cubic spline's columns, with more knots for more rows, and a flag for blanks."""
    from scipy.interpolate import BSpline  # slow to import

    blank = np.isnan(values)
    if len(np.unique(values[~blank])) < 2:
        return blank[:, None].astype(float)
    values = np.where(blank, np.median(values[~blank]), values)
    count = int(np.clip(len(values) ** (1 / 3), 2, MOST_KNOTS))
    ends = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)))
    knots = np.pad(ends, 3, mode="edge")
    return np.column_stack([BSpline.design_matrix(values, knots, 3).toarray()[:, 1:], blank])


def most_columns(numeric: tuple[bool, ...]) -> int:
    """Returns at most how many numbers are held for each row, for these factors."""
    count = sum(numeric)
    return (count * (MOST_KNOTS + 3) + count**2 + 1) * (1 + (not all(numeric)))
