"""The advice on the synthetic example, and the cheapest option that halves its gap."""

import tempfile
from pathlib import Path

import numpy as np

from auditor.audits.advice import options_of
from auditor.audits.nodes.side_effects import with_side_effects
from auditor.measures.classification import FALSE_POSITIVE_RATE
from auditor.remedies.nodes.registry import REMEDIES
from auditor.remedies.search import search_remedies
from auditor.statistics.gaps import criterion_value
from benchmarks.alternatives import specs
from benchmarks.setup import arguments, audited, publish

HEADER = [
    "Seed",
    "Remedy",
    "Gap in points",
    "Cut",
    "False-positive gap",
    "Accuracy change",
    "Side effects",
    "Cost change",
]


def trial(spec: dict) -> dict[str, tuple[str, str, list[float]]]:
    """For the advice and for the halving option: its remedy, its severity and its figures."""
    audit = audited(spec | {"mitigation": False, "remedies": True})
    search = search_remedies(REMEDIES, audit.development)
    held_out = audit.held_out
    found = {}
    options = options_of(search, audit.development, held_out, 0, with_side_effects)[1]
    for name, key in {"example": search.advised, "halving": "halving"}.items():
        if key == "none" or (outcome := options.get(key)) is None:
            rates = (held_out.primary.measure, FALSE_POSITIVE_RATE)
            sample = held_out.cases.class_rows(held_out.outputs, held_out.primary)
            gap, wrongly = (100 * criterion_value(sample, measure) for measure in rates)
            found[name] = ("`none`", "", [gap, gap, wrongly, wrongly, 0, 0])
            continue
        wrongly = outcome.side_effects[0]
        shares = [
            outcome.before.value,
            outcome.after.value,
            wrongly.before,
            wrongly.after,
            outcome.quality_change.value,
        ]
        found[name] = (
            f"`{outcome.remedy}`",
            outcome.severity,
            [*(100 * v for v in shares), outcome.cost_change],
        )
    return found


def row(seed: object, remedy: str, severity: str, figures: list[float]) -> list[object]:
    gap, left, was, now, accuracy, cost = figures
    return [
        seed,
        remedy,
        f"{gap:.1f} to {left:.1f}",
        f"{1 - left / gap:.0%}",
        f"{was:.1f} to {now:.1f}",
        f"{accuracy:+.1f}",
        severity,
        f"{cost:+,.0f}",
    ]


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    with tempfile.TemporaryDirectory() as scratch:
        shipped = specs(Path(scratch))["Synthetic example, as shipped"]
        trials = {seed: trial(shipped | {"seed": seed}) for seed in options.seeds}
    for name in ("example", "halving"):
        rows = [row(seed, *each[name]) for seed, each in trials.items()]
        means = np.mean([each[name][2] for each in trials.values()], axis=0)
        rows.append(row("**Mean**", "", "", means))
        publish(name, HEADER, rows, options.write)
