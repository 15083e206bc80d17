"""Measuring on held-out cases the slices that the development cases suggested."""

from dataclasses import replace

import numpy as np

from auditor.causes.slice_search import MOST_SLICES, Condition, served_rate
from auditor.results.causes import Slice
from auditor.statistics import intervals
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.pairs import Contrast, compare
from auditor.statistics.rates import rates_by_group
from auditor.tasks.nodes.held_out import HeldOut

PEERS = 50
LEAST_EXCESS = 0.05


def confirm_slices(found: list[list[Condition]], held_out: HeldOut) -> list[Slice]:
    """Each interval has Bonferroni's correction for the most slices that the search can suggest."""
    cases = held_out.remedy_cases
    whole = replace(cases.class_rows(held_out.outputs, held_out.primary), strata=None)
    rate = served_rate(cases.favourable)
    slices = []
    for conditions in found:
        inside = np.all([each.holds(cases.nodes) for each in conditions], axis=0)
        sample = whole.regrouped((~inside).astype(int), ["slice", "others"])
        own, others = rates_by_group(sample, rate)
        if own.value is None or others.value is None:
            continue
        pairs = compare(
            *sample.tally(rate),
            sample.worth(rate),
            intervals.ALPHA / MOST_SLICES,
            Contrast(),
        )
        sign = 1 if pairs.groups[0, 0] == 0 else -1
        low, high = sorted(sign * float(end[0, 0]) for end in pairs.signed_bounds())
        restates = low > 0 and not _is_underrated(sample.labelled())
        slices.append(
            Slice(
                conditions=[each.words for each in conditions],
                kind=rate.kind.name,
                label=cases.classes[rate.label] if rate.kind.per_class else None,
                rate=own,
                others=others,
                gap=others.value - own.value,
                interval=(low, high),
                confirmed=low > 0 and not restates,
                restates_score=restates,
            )
        )
    return slices


def _is_underrated(known: ClassRows) -> bool:
    """Whether the slice's adverse decisions are wrong more often than those of its peers.

    A case's peers are the others that the model ranks level with it or next above. A slice that
    is only the model's own rule has a low rate, and yet its outcomes are no better than theirs.
    """
    scores = np.zeros((len(known), len(known.classes)))
    scores = scores if known.probabilities is None else known.probabilities
    if known.favourable is None:
        adverse = np.ones(len(known), dtype=bool)
        wronged = known.labels != known.decisions
        rank = -scores.max(axis=1)
    else:
        adverse = known.decisions != known.favourable
        wronged = known.labels == known.favourable
        rank = scores[:, known.favourable] - 2 * adverse
    own = np.flatnonzero((known.groups == 0) & adverse)
    others = np.flatnonzero(known.groups == 1)
    others = others[np.argsort(rank[others], kind="stable")]
    if not len(own):
        return False
    first = np.minimum(np.searchsorted(rank[others], rank[own]), max(len(others) - PEERS, 0))
    last = np.searchsorted(rank[others], rank[own], side="right")
    last = np.minimum(np.maximum(last, first + PEERS), len(others))
    sums = np.append(0, np.cumsum(wronged[others]))
    expected = ((sums[last] - sums[first]) / (last - first)).mean()
    observed = wronged[own].mean()
    middle = (expected + observed) / 2
    error = np.sqrt(middle * (1 - middle) * (1 / len(own) + 1 / (last.max() - first.min())))
    return bool(observed - expected > max(intervals.Z * error, LEAST_EXCESS))
