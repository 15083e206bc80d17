"""Whether the rows that a finding leaves out could be hiding something."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrc

from auditor.results.doubts import Reason
from auditor.results.record import Interval
from auditor.statistics import copies as tallied
from auditor.statistics.population import Selection

# Rows whose place in the comparison is not known. The others are left out by design.
UNKNOWN: tuple[Reason, ...] = (
    "no_output",
    "no_test_link",
    "unknown_group",
    "assumed_outcome",
    "unknown_outcome",
)
MANY = 0.2
FALSE_ALARMS = 0.02  # how often rows that are blank at random are called unlike the rest
LEAST_RATIO = 1.1  # between two shares of blanks, for them to count as unlike


@dataclass(frozen=True)
class Suspect:
    """Rows that are left out for one reason, and are `unlike` the rest or else just many."""

    reason: Reason
    rows: int
    unlike: bool
    of_items: bool = False


def suspects(selection: Selection, traits: Iterable[np.ndarray]) -> list[Suspect]:
    """Returns the reasons whose rows cannot be taken as a random few.

    Each of `traits` is something that can be seen of the rows: a code a row, negative if unknown.
    """
    left_out = selection.left_out
    reasons = [reason for reason in left_out if reason in (*UNKNOWN, "no_split")]
    if not reasons:
        return []
    unknown = [left_out[reason] for reason in reasons if reason in UNKNOWN]
    many = bool(unknown) and are_many(np.any(unknown, axis=0), selection)
    seen = list(traits)
    tested = {
        reason: [codes for codes in seen if (codes[left_out[reason]] >= 0).any()]
        for reason in reasons
    }
    level = FALSE_ALARMS / max(sum(map(len, tested.values())), 1)
    found = []
    for reason, codes in tested.items():
        rows = left_out[reason]
        unlike = any(_are_unlike(rows, selection, each, level) for each in codes)
        if unlike or (many and reason in UNKNOWN):
            found.append(Suspect(reason, selection.count(rows), unlike))
    return found


def are_many(rows: np.ndarray, selection: Selection) -> bool:
    """Whether these are over a fifth of themselves and the counted, as rows or by weight."""
    weights = selection.weights
    scales = [tallied.people(len(rows), selection.copies), *([] if weights is None else [weights])]
    return any(scale @ rows > MANY * (scale @ (rows | selection.counted)) for scale in scales)


def _are_unlike(rows: np.ndarray, selection: Selection, codes: np.ndarray, level: float) -> bool:
    """Whether any one code is clearly commoner or rarer among the rows, by a binomial test."""
    known = codes >= 0
    sizes = tallied.counts(codes, selection.copies, known & (rows | selection.counted))
    found = tallied.counts(codes, selection.copies, known & rows, len(sizes))[sizes > 0]
    sizes = sizes[sizes > 0]
    total = int(found.sum())
    if len(sizes) < 2 or not total:
        return False
    shares = sizes / sizes.sum()
    tails = np.minimum(bdtr(found, total, shares), bdtrc(found - 1, total, shares))
    here = found / sizes
    elsewhere = (total - found) / (sizes.sum() - sizes)
    differ = np.maximum(here, elsewhere) >= LEAST_RATIO * np.minimum(here, elsewhere)
    looks = 2 if len(sizes) == 2 else 2 * len(sizes)
    return bool((differ & (tails < level / looks)).any())


def crossed(*traits: np.ndarray) -> np.ndarray:
    """A code for each combination of codes, and a negative one where any is unknown."""
    combined = np.zeros(len(traits[0]), dtype=np.int64)
    for codes in traits:
        combined = combined * (int(codes.max(initial=0)) + 1) + codes
    return np.where(np.all([codes >= 0 for codes in traits], axis=0), combined, -1)


def fifths(values: np.ndarray, copies: np.ndarray | None = None) -> np.ndarray:
    """Each value's fifth of the range, by rank, and a negative code for NaN."""
    known = ~np.isnan(values)
    if not known.any():
        return np.full(len(values), -1)
    own = None if copies is None else copies[known]
    edges = tallied.quantiles(values[known], np.array([0.2, 0.4, 0.6, 0.8]), own)
    return np.where(known, np.searchsorted(edges, values), -1)


@dataclass(frozen=True)
class Reach:
    """How narrow and how wide the worst gap could be, as `estimates` and with sampling error."""

    estimates: Interval
    bounds: Interval

    def could_change_verdict(self, interval: Interval, tolerance: float) -> bool:
        """Whether the verdict on this interval of the gap depends on those who are left out."""
        least, most = interval
        if most <= tolerance:
            return self.bounds[1] > tolerance
        if least > tolerance:
            return self.bounds[0] <= tolerance
        return self.estimates[0] <= tolerance < self.estimates[1]
