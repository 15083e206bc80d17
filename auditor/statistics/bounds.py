"""How far the people who are left out could move a gap between rates."""

import itertools
from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import RateOf
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.left_out import Reach
from auditor.statistics.pairs import Pairs
from auditor.statistics.sample import Sample


def reach(compared: Comparisons, outside: Sample) -> Reach:
    """The worst gap, whatever is unknown of the people `outside`, and whether or not they count.

    Within strata, they and those with no counterpart are taken as one more stratum, whose gap is
    as wide as can be.
    """
    ends = []
    for pairs in compared.pairs:
        apart, together = _pushed(compared, pairs, outside)
        widest = np.maximum(_size(apart), _size(together))
        most = np.maximum(apart.bounds()[1], together.bounds()[1])
        ends.append([np.maximum(together.gap, 0), widest, together.bounds()[0], most])
    narrow, wide, least, most = np.hstack(ends).max(axis=1).tolist()
    own_least, own_most = compared.interval()
    return Reach((narrow, wide), (min(least, own_least, narrow), max(most, own_most, wide)))


def _size(pairs: Pairs) -> np.ndarray:
    return replace(pairs, rates=np.sort(pairs.rates, axis=0)).gap


def _pushed(compared: Comparisons, pairs: Pairs, outside: Sample) -> tuple[Pairs, Pairs]:
    """The pairs with their two rates pushed apart, and pushed together or past each other."""
    worth = compared.sample.worth(pairs.rate)[pairs.groups]
    could_hit, could_miss = could_count(outside, pairs.rate)
    if pairs.errors is None:
        hits, misses = (
            _weight_in(outside, rows)[pairs.groups] * worth for rows in (could_hit, could_miss)
        )
        lowered = pairs.rates * pairs.sizes / (pairs.sizes + misses)
        raised = (pairs.rates * pairs.sizes + hits) / (pairs.sizes + hits)
        sizes = (pairs.sizes + misses, pairs.sizes + hits)
    else:
        matched = pairs.sizes / worth
        everyone = compared.tallies[pairs.rate][1].sum(axis=(0, 1))[pairs.groups]
        added = _weight_in(outside, could_hit | could_miss)[pairs.groups]
        share = np.clip((1 - matched / (everyone + added)).sum(axis=0), 0, 1)
        lowered = pairs.rates * (1 - share)
        raised = lowered + share
        sizes = (pairs.sizes, pairs.sizes)
    rates = (lowered, raised)
    apart, together = (
        replace(
            pairs,
            rates=np.stack([rates[first][0], rates[second][1]]),
            sizes=np.stack([sizes[first][0], sizes[second][1]]),
        )
        for first, second in ((0, 1), (1, 0))
    )
    return apart, together


def could_count(people: Sample, rate: RateOf) -> tuple[np.ndarray, np.ndarray]:
    """Flags for those who could be in the rate's numerator, and in its denominator alone."""
    no_label = people.labels == NONE
    no_decision = people.decisions == NONE
    asked = rate.label if rate.kind.per_class else people.labels
    if not rate.kind.per_class:
        no_decision = no_decision | no_label
    hit, miss = np.zeros((2, len(people)), dtype=bool)
    for truly, given in itertools.product((0, 1), repeat=2):
        fits = (no_label & rate.kind.per_class) | ((people.labels == asked) == truly)
        fits &= no_decision | ((people.decisions == asked) == given)
        if rate.kind.counted(truly, given):
            side = hit if rate.kind.value(truly, given) else miss
            side |= fits
    return hit, miss


def _weight_in(people: Sample, rows: np.ndarray) -> np.ndarray:
    """For each group, the weight of the rows that are in it or could be."""
    weights = rows * (1.0 if people.weights is None else people.weights)
    sums = np.bincount(people.groups + 1, weights, len(people.names) + 1)
    return sums[1:] + sums[0]
