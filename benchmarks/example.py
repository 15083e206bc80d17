"""The advice on the synthetic example, seed by seed, beside each other remedy's best."""

import tempfile
from pathlib import Path

import numpy as np

from auditor.results.options import Option
from benchmarks.alternatives import specs
from benchmarks.setup import advice_on, arguments, audited, publish

FIGURES = ["Gap in points", "Cut", "Accuracy, few links", "Many", "All", "False-positive gap"]


def trial(spec: dict) -> tuple[str, dict[str, Option], bool]:
    """Returns the advice, every option, and whether the advice leaves every finding within."""
    search, test = advice_on(audited(spec))
    changed = {"recommended": search.advice.applied.outputs} if search.advice else {}
    verdicts = {each.verdict for each in test.held_out.changed_findings(changed, ())}
    return search.advised, test.options(search)[1], verdicts == {"within"}


def figures(option: Option) -> list[float]:
    """Returns the gap before and after, the changes in accuracy, and the false-positive gaps."""
    gaps = [option.before.value, option.after.value]
    if not option.side_effects:
        return [100 * each for each in (*gaps, 0, 0, 0, np.nan, np.nan)]
    by_group = [each.accuracy_after - each.accuracy_before for each in option.effects]
    wrongly = option.side_effects[0]
    shares = (*gaps, *by_group, option.quality_change.value, wrongly.before, wrongly.after)
    return [100 * each for each in shares]


def cells(rows: list[list[float]]) -> list[str]:
    gap, left, *accuracies, was, now = np.mean(rows, axis=0)
    changes = [f"{each:+.1f}" for each in accuracies]
    return [
        f"{gap:.1f} to {left:.1f}",
        f"{1 - left / gap:.0%}",
        *changes,
        f"{was:.1f} to {now:.1f}",
    ]


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    with tempfile.TemporaryDirectory() as scratch:
        shipped = specs(Path(scratch))["Synthetic example, as shipped"]
        shipped["mitigation"] = {"candidates": 1}  # the mask that explains is not the advice
        trials = {seed: trial(shipped | {"seed": seed}) for seed in options.seeds}
    rows = [
        [seed, f"`{name}`", *cells([figures(every[name])]), "yes" if is_within else "no"]
        for seed, (name, every, is_within) in trials.items()
    ]
    advised = [figures(every[name]) for name, every, _ in trials.values()]
    rows.append(["**Mean**", "", *cells(advised), ""])
    publish("example", ["Seed", "Advice", *FIGURES, "All within"], rows, options.write)
    names = dict.fromkeys(name for _, every, _ in trials.values() for name in every)
    rows = []
    for name in list(names)[1:]:
        own = [figures(every[name]) for _, every, _ in trials.values() if name in every]
        rows.append([f"`{name}`", len(own), *cells(own)])
    publish("example-options", ["Option", "Seeds", *FIGURES], rows, options.write)
