"""Whether the rows that a finding leaves out could be hiding something."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri

from auditor.results.doubts import Reason
from auditor.results.record import Interval
from auditor.statistics import copies as tallied
from auditor.statistics.intervals import ALPHA
from auditor.statistics.parts import Parts
from auditor.statistics.population import REASONS, SMALL_GROUP, Selection

# Rows whose place in the comparison is not known. The others are left out by design.
UNKNOWN: tuple[Reason, ...] = (
    "no_output",
    "no_test_link",
    "unknown_group",
    "assumed_outcome",
    "unknown_outcome",
)
# The attestations by which so many are left out at random. The data must still agree.
AT_RANDOM: dict[Reason, tuple[str, ...]] = {
    "unknown_group": ("survey",),
    "unknown_outcome": ("sampled_outcomes", "sampled_refusals"),
}
UNPLACED: tuple[Reason, ...] = ("no_split", "blank_where")  # they may not belong to the test
MANY = 0.2
MOST = 0.5  # of one period
FALSE_ALARMS = (
    0.005  # how often a finding calls random blanks unlike the rest. Audits have several.
)
LEAST_RATIO = 1.1  # between two shares of blanks, for them to count as unlike


@dataclass(frozen=True)
class Suspect:
    """Rows that are left out for one reason, and are `unlike` the rest or else just many."""

    reason: Reason
    rows: int
    unlike: bool
    of_items: bool = False


def suspects(
    selection: Selection,
    traits: Iterable[np.ndarray],
    within: Iterable[np.ndarray | None] = (),
    at_random: Collection[Reason] = (),
    false_alarms: float = FALSE_ALARMS,
) -> list[Suspect]:
    """Returns the reasons whose rows cannot be taken as a random few.

    Each of `traits` is something that can be seen of the rows: a code a row, negative if unknown.
    Rows are compared `within` some codes, such as their periods, in each of which groups are too.
    Those that are left out `at_random` may be many.
    """
    left_out = selection.left_out
    reasons = [reason for reason in left_out if reason in (*UNKNOWN, *UNPLACED, "unmatched")]
    if not reasons:
        return []
    seen = list(traits)
    tested: dict[Reason, list[np.ndarray]] = {
        reason: [codes for codes in seen if (codes[left_out[reason]] >= 0).any()]
        for reason in reasons
        if reason != "unmatched"
    }
    level = false_alarms / max(sum(map(len, tested.values())), 1)
    divisions = [codes + 1 for codes in within if codes is not None]
    cells = crossed(np.zeros(len(selection.counted), dtype=int), *divisions)
    found = []
    for reason in reasons:
        rows = left_out[reason]
        # A row with two reasons has the first, so those with a later one belong to the rest.
        later = REASONS[REASONS.index(reason) + 1 :]
        rest = replace(selection, counted=selection.counted | selection.among(later))
        own = tested.get(reason, ())
        # A period or a stratum explains no blank that could leave the whole of it unseen.
        alike = 0 * cells if reason in UNPLACED else cells
        unlike = any(_are_unlike(rows, rest, codes, alike, level) for codes in own)
        many = are_many(rows, rest)
        if reason != "unmatched":  # those fill their cells by definition
            many |= any(_are_most_of_one(rows, rest, each) for each in divisions)
        if unlike or (many and reason not in (*UNPLACED, *at_random)):
            found.append(Suspect(reason, selection.count(rows), unlike))
    return found


def _are_most_of_one(rows: np.ndarray, selection: Selection, cells: np.ndarray) -> bool:
    sizes = tallied.counts(cells, selection.copies, rows | selection.counted)
    found = tallied.counts(cells, selection.copies, rows, len(sizes))
    return bool((found > np.maximum(MOST * sizes, SMALL_GROUP)).any())


def are_many(rows: np.ndarray, selection: Selection) -> bool:
    """Whether these are over a fifth of themselves and the counted, as rows or by weight."""
    weights = selection.weights
    scales = [tallied.people(len(rows), selection.copies), *([] if weights is None else [weights])]
    return any(scale @ rows > MANY * (scale @ (rows | selection.counted)) for scale in scales)


def _are_unlike(
    rows: np.ndarray, selection: Selection, codes: np.ndarray, cells: np.ndarray, level: float
) -> bool:
    """Whether any one code is clearly commoner or rarer among the rows than their cells imply."""
    known = codes >= 0
    everyone = known & (rows | selection.counted)
    people = tallied.people(len(rows), selection.copies)
    in_cells = np.bincount(cells, people * everyone)
    rates = np.bincount(cells, people * (known & rows)) / np.maximum(in_cells, 1)
    expected = np.bincount(codes[everyone], (people * rates[cells])[everyone])
    found = tallied.counts(codes, selection.copies, known & rows, len(expected))[expected > 0]
    expected = expected[expected > 0]
    total = int(found.sum())
    if len(expected) < 2 or not total:
        return False
    shares = expected / expected.sum()
    tails = np.minimum(bdtr(found, total, shares), bdtrc(found - 1, total, shares))
    here = found / shares
    elsewhere = (total - found) / np.maximum(1 - shares, 1e-12)
    differ = np.maximum(here, elsewhere) >= LEAST_RATIO * np.minimum(here, elsewhere)
    looks = 2 if len(shares) == 2 else 2 * len(shares)
    return bool((differ & (tails < level / looks)).any())


def most_crowded(
    rows: np.ndarray, selection: Selection, divisions: Iterable[Parts]
) -> tuple[Parts, int] | None:
    """Returns the part in which these rows are most clearly commoner than elsewhere, if any is."""
    everyone = rows | selection.counted
    usual = selection.count(rows) / selection.count(everyone)
    found = []
    for parts in divisions:
        placed = parts.codes >= 0
        counts, sizes = (
            tallied.counts(parts.codes, selection.copies, placed & each, len(parts.names))
            for each in (rows, everyone)
        )
        excess = (counts - usual * sizes) / np.sqrt(np.maximum(usual * sizes, 1))
        found += [(strength, parts, at) for at, strength in enumerate(excess)]
    clear = [each for each in found if each[0] > ndtri(1 - ALPHA / len(found))]
    return max(clear, key=lambda each: each[0])[1:] if clear else None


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
