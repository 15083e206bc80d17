"""Groups' means of any values, perhaps like for like, and the error of a contrast between them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auditor.statistics.covariates import SINGULAR, Covariates
from auditor.statistics.intervals import LEAST_DEGREES_OF_FREEDOM, design_effect

FEW_DEGREES = 100  # below this, a variance rests on so few large values that it may be far too low


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """`influence` is (rows, groups): a mean's error is about the sum of its column.

    `pooled` is the means' covariance if all groups' values varied alike.
    """

    means: np.ndarray
    influence: np.ndarray
    pooled: np.ndarray

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        members: np.ndarray,
        weights: np.ndarray,
        covariates: Covariates | None = None,
        *,
        as_regressors: bool = False,
    ) -> "GroupMeans":
        """Each mean is a group's coefficient beside the centred covariates, by least squares.

        `members` is (rows, groups): each row's membership, or an unbiased estimate of that. With
        `as_regressors` they are chances, on which the values are simply regressed.
        """
        rows, groups = members.shape
        covariates = covariates or Covariates(np.empty((rows, 0)))
        centred = covariates.columns
        if centred.size:
            centred = centred - np.average(centred, axis=0, weights=weights)
        inputs = np.hstack([members, centred])
        shares = (weights / weights.mean())[:, None]
        own = members * shares
        # The cells are taken out of every input, in place of a column for each (Frisch and Waugh).
        weighted = (inputs - covariates.by_cells(inputs)) * shares
        products = weighted.T @ inputs
        if not as_regressors:  # nobody is in two groups
            products[:groups, :groups] += np.diag(own.sum(axis=0)) - own.T @ members
        inverse = np.linalg.pinv(products, SINGULAR, hermitian=True)
        fitted = inverse @ (weighted.T @ values)
        means = fitted[:groups]
        residuals = values - inputs @ fitted
        residuals = residuals - covariates.by_cells(residuals)
        scores = weighted * residuals[:, None]
        if not as_regressors:
            scores[:, :groups] += own * ((members @ means)[:, None] - means)
        stretch = rows / max(rows - groups - covariates.freedom, 1)
        levers = weighted @ inverse[:, :groups]
        pooled = stretch * np.mean(residuals**2) * (levers.T @ levers)
        return cls(means, np.sqrt(stretch) * scores @ inverse[:, :groups], pooled)


@dataclass(frozen=True)
class Error:
    """An estimate's standard error, with its degrees of freedom and its skewness."""

    spread: float
    freedom: float
    skew: float

    @classmethod
    def of(cls, influence: np.ndarray, clusters: np.ndarray, pooled: float = 0) -> "Error":
        """From each row's part in the error. `pooled` is a floor for a variance that is unsure."""
        squares = influence**2
        variance = float(squares.sum())
        if variance <= 0:
            return cls(np.sqrt(max(pooled, 0)), LEAST_DEGREES_OF_FREEDOM, 0)
        freedom = 2 / max(np.sum((squares / variance) ** 2) - 1 / len(squares), 1e-12)
        skew = float(np.sum(squares * influence) / variance**1.5)
        shares = np.bincount(clusters, squares) / variance
        among_clusters = max(1 / np.sum(shares**2) - 1, LEAST_DEGREES_OF_FREEDOM)
        seen = np.sum(np.bincount(clusters, influence) ** 2) / variance * (1 + 1 / among_clusters)
        effect = design_effect(seen, among_clusters)
        if effect > 1:
            freedom = min(freedom, among_clusters)
        if freedom < FEW_DEGREES:
            variance = max(variance, pooled)
        return cls(float(np.sqrt(variance * effect)), max(freedom, LEAST_DEGREES_OF_FREEDOM), skew)

    def about(self, value: float, alpha: float) -> tuple[float, float]:
        """A two-sided interval, stretched on the side of the longer tail (Johnson 1978)."""
        t = float(stdtrit(self.freedom, 1 - alpha / 2))
        lean = self.skew * (2 * t**2 + 1) / 6
        return value - self.spread * (t + max(-lean, 0)), value + self.spread * (t + max(lean, 0))


def of_contrasts(products: np.ndarray, pairs: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Returns each pair's sum of squares under two slopes, from the groups' products."""
    return np.einsum("i,pij,j->p", slopes, products[pairs[:, :, None], pairs[:, None, :]], slopes)


def independent_errors(
    influence: np.ndarray, pairs: np.ndarray, slopes: np.ndarray, pooled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns `Error.of`'s variance and freedom for many pairs at once, with no clusters."""
    variances = of_contrasts(influence.T @ influence, pairs, slopes).clip(0)
    squares = influence**2
    mixed = (squares * influence).T @ influence
    (first, second), (a, b) = pairs.T, slopes
    squared = squares.T @ squares
    fourths = of_contrasts(squared, pairs, slopes**2)
    fourths += 4 * a**2 * b**2 * squared[first, second]
    fourths += 4 * a * b * (a**2 * mixed[first, second] + b**2 * mixed[second, first])
    shares = (fourths / (variances**2).clip(1e-300)).clip(1e-300)
    freedom = 2 / np.maximum(shares - 1 / len(influence), 1e-12)
    among_rows = np.maximum(1 / shares - 1, LEAST_DEGREES_OF_FREEDOM)
    effect = design_effect(1 + 1 / among_rows, among_rows)
    freedom = np.where(effect > 1, np.minimum(freedom, among_rows), freedom) * (variances > 0)
    variances = np.where(freedom < FEW_DEGREES, np.maximum(variances, pooled), variances)
    return variances * effect, np.maximum(freedom, LEAST_DEGREES_OF_FREEDOM)
