"""Measuring on held-out cases the slices that the development cases suggested."""

from dataclasses import replace

import numpy as np

from auditor.causes.slice_search import MOST_SLICES, Condition, served_rate
from auditor.results.causes import Slice
from auditor.statistics import intervals
from auditor.statistics.pairs import compare
from auditor.statistics.rates import rates_by_group
from auditor.tasks.classification.held_out import HeldOut


def confirm_slices(found: list[list[Condition]], held_out: HeldOut) -> list[Slice]:
    """Each interval has Bonferroni's correction for the most slices that the search can suggest."""
    cases = held_out.remedy_cases
    whole = replace(
        cases.sample(held_out.outputs, held_out.primary), names=["slice", "others"], strata=None
    )
    rate = served_rate(cases.favourable)
    slices = []
    for conditions in found:
        inside = np.all([each.holds(cases.nodes) for each in conditions], axis=0)
        sample = replace(whole, groups=(~inside).astype(int))
        own, others = rates_by_group(sample, rate)
        if own.value is None or others.value is None:
            continue
        pairs = compare(
            rate,
            *sample.tally(rate),
            sample.worth(rate),
            intervals.ALPHA / MOST_SLICES,
            of_ratio=False,
        )
        sign = 1 if pairs.groups[0, 0] == 0 else -1
        low, high = sorted(sign * float(end[0, 0]) for end in pairs.signed_bounds())
        slices.append(
            Slice(
                conditions=[each.words for each in conditions],
                kind=rate.kind.name,
                label=cases.classes[rate.label] if rate.kind.per_class else None,
                rate=own,
                others=others,
                gap=others.value - own.value,
                interval=(low, high),
                confirmed=low > 0,
            )
        )
    return slices
