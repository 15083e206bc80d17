"""The error of a gap that is pooled over strata, for many pairs of groups at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from auditor.measures.measure import Side
from auditor.statistics import intervals
from auditor.statistics.strata import (
    EMPTY,
    pooled_rates,
    stratum_sizes,
    stratum_weights,
    whose_mix,
)

FEW_CLUSTERS = 8
CELLS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Cells:
    """Two groups' tallies, as (cells, 2), wherever a cluster and a shared stratum have anybody."""

    pair: np.ndarray
    cluster: np.ndarray
    stratum: np.ndarray
    counts: np.ndarray
    totals: np.ndarray


@dataclass(frozen=True, eq=False)
class StratifiedPairs:
    """Some pairs of groups. `hits` and `sizes` are (pairs, strata, 2), and `worth` (pairs, 2)."""

    cells: Cells
    hits: np.ndarray
    sizes: np.ndarray
    worth: np.ndarray
    whose: np.ndarray | None
    clusters: int
    of_ratio: bool

    @cached_property
    def rates(self) -> np.ndarray:
        return pooled_rates(self.hits, self.sizes, self.whose)

    @cached_property
    def effective_sizes(self) -> np.ndarray:
        return self.sizes.sum(axis=1) * self.worth

    @cached_property
    def errors(self) -> np.ndarray:
        """Of each difference or log ratio, if cases were independent.

        Small strata borrow from their group, and a group from a coin.
        """
        hits = self.hits * self.worth[:, None]
        sizes = self.sizes * self.worth[:, None]
        overall = (hits.sum(axis=1) + 1) / (sizes.sum(axis=1) + 2)
        steadied = (hits + overall[:, None]) / (sizes + 1)
        variances = steadied * (1 - steadied) / np.maximum(sizes, EMPTY)
        pooled = (stratum_weights(self.sizes, self.whose) ** 2 * variances).sum(axis=1)
        scale = np.maximum(self.rates, 0.5 / self.effective_sizes) if self.of_ratio else 1
        return np.sqrt((pooled / scale**2).sum(axis=1))

    def critical_values(self, levels: tuple[float, ...]) -> np.ndarray:
        """(pairs, levels), stretched where the clusters vary more than independent cases would."""
        people = self._people
        freedom = intervals.degrees_of_freedom(people)[:, 0, 1]
        seen = self.jackknife() / self.errors**2
        stretch = np.sqrt(intervals.design_effect(seen, freedom))
        z = np.outer(stretch, ndtri(1 - np.array(levels) / 2))
        # So few clusters cannot show how they vary. What the strata explain is taken out first.
        for at in np.flatnonzero(freedom <= FEW_CLUSTERS):
            overall = self.hits[at].sum(axis=0) / self.sizes[at].sum(axis=0)
            counts = (self._residuals[at] + overall * people[at]) * self.worth[at]
            totals = people[at] * self.worth[at]
            borrowed = [
                intervals.critical_values(counts, totals, level, of_ratio=self.of_ratio)[0, 1]
                for level in levels
            ]
            z[at] = np.maximum(z[at], borrowed)
        return z

    @cached_property
    def _people(self) -> np.ndarray:
        return self._by_cluster(self.cells.totals)

    @cached_property
    def _residuals(self) -> np.ndarray:
        cells = self.cells
        rates = (self.hits / np.maximum(self.sizes, EMPTY))[cells.pair, cells.stratum]
        return self._by_cluster(cells.counts - rates * cells.totals)

    def _by_cluster(self, values: np.ndarray) -> np.ndarray:
        """(pairs, clusters, columns), from a row of values for each cell."""
        codes = self.cells.pair * self.clusters + self.cells.cluster
        sums = [np.bincount(codes, column, len(self.hits) * self.clusters) for column in values.T]
        return np.stack(sums, axis=1).reshape(len(self.hits), self.clusters, -1)

    def jackknife(self) -> np.ndarray:
        """Each pair's variance, from its gap with each of its clusters left out."""
        cells = self.cells
        place = (cells.pair, cells.stratum)
        whole = _terms(self.hits, self.sizes, self.whose)
        less = _terms(
            (self.hits[place] - cells.counts)[:, None],
            (self.sizes[place] - cells.totals)[:, None],
            None if self.whose is None else self.whose[cells.pair],
        )
        sums = whole.sum(axis=1)[:, None] + self._by_cluster(less[:, 0] - whole[place])
        usable = self._people.any(axis=2) & (sums[..., 0] > EMPTY)
        rates = sums[..., 1:] / np.maximum(sums[..., :1], EMPTY)
        if self.of_ratio:
            rates = np.log(np.maximum(rates, 0.5 / self.effective_sizes[:, None]))
        gaps = np.where(usable, rates[..., 1] - rates[..., 0], 0)
        count = np.maximum(usable.sum(axis=1), 1)
        deviations = usable * (gaps - (gaps.sum(axis=1) / count)[:, None])
        return (count - 1) / count * (deviations**2).sum(axis=1)


def _terms(counts: np.ndarray, totals: np.ndarray, whose: np.ndarray | None) -> np.ndarray:
    """(..., strata, 3): each stratum's weight, and its two rates times that weight."""
    weights = stratum_sizes(totals, whose)
    return np.concatenate([weights, weights * counts / np.maximum(totals, EMPTY)], axis=-1)


def in_batches(
    counts: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    pairs: np.ndarray,
    worse: Side | None,
    of_ratio: bool,
) -> Iterator[StratifiedPairs]:
    """The (pairs, 2) in order, from tallies as (clusters, strata, groups)."""
    clusters, strata, groups = totals.shape
    filled = sparse.csr_array(totals.reshape(-1, groups).T > 0)
    all_hits = counts.sum(axis=0).T
    all_sizes = totals.sum(axis=0).T
    batches = 1 + len(pairs) * (clusters + strata + 2 * filled.nnz // groups) // CELLS_AT_ONCE
    for some in filter(len, np.array_split(pairs, batches)):
        shared = (all_sizes[some] > 0).all(axis=1)
        hits = all_hits[some].swapaxes(1, 2) * shared[..., None]
        sizes = all_sizes[some].swapaxes(1, 2) * shared[..., None]
        pair, place = (filled[some[:, 0]] + filled[some[:, 1]]).nonzero()
        kept = shared[pair, place % strata]
        pair = pair[kept]
        cluster, stratum = np.divmod(place[kept], strata)
        where = (cluster[:, None], stratum[:, None], some[pair])
        cells = Cells(pair, cluster, stratum, counts[where], totals[where])
        whose = whose_mix(hits, sizes, worse)
        yield StratifiedPairs(cells, hits, sizes, worth[some], whose, clusters, of_ratio)
