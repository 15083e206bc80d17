"""The advice on the synthetic example, as `audit init --example` writes it, under each seed."""

import tempfile
from pathlib import Path

import numpy as np

from auditor.measures import MEASURES
from auditor.remedies.search import search_remedies
from auditor.statistics.gaps import criterion_value
from benchmarks.alternatives import specs
from benchmarks.setup import arguments, audited, publish

WATCHED = ("equal_opportunity", "false_positive_rate", "impact_ratio")


def trial(spec: dict) -> tuple[str, np.ndarray]:
    """The remedy, and each watched criterion and accuracy, before and after, on test nodes."""
    audit = audited(spec | {"mitigation": False, "remedies": True})
    chosen = search_remedies(audit.development, audit.development).choice.attempt
    figures = []
    for system in (audit.system, chosen.best.system if chosen else audit.system):
        sample = audit.held_out.cases.sample(system.outputs, audit.held_out.primary)
        figures.append(
            [*(criterion_value(sample, MEASURES[name]) for name in WATCHED), sample.accuracy]
        )
    return f"`{chosen.remedy.name if chosen else 'none'}`", np.array(figures)


def row(seed: object, remedy: str, figures: np.ndarray) -> list[object]:
    scales = ("{:.1f}", 100), ("{:.1f}", 100), ("{:.2f}", 1), ("{:.1f}", 100)
    cells = [
        " to ".join(map(form.format, scale * pair))
        for (form, scale), pair in zip(scales, figures.T, strict=True)
    ]
    return [seed, remedy, cells[0], f"{1 - figures[1, 0] / figures[0, 0]:.0%}", *cells[1:]]


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    with tempfile.TemporaryDirectory() as scratch:
        shipped = specs(Path(scratch))["Synthetic example, as shipped"]
        trials = {seed: trial(shipped | {"seed": seed}) for seed in options.seeds}
    rows = [row(seed, *each) for seed, each in trials.items()]
    rows.append(row("**Mean**", "", np.mean([figures for _, figures in trials.values()], axis=0)))
    header = [
        "Seed",
        "Remedy",
        "Gap in points",
        "Cut",
        "False-positive gap",
        "Impact ratio",
        "Accuracy",
    ]
    publish("example", header, rows, options.write)
