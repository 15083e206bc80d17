"""How often the intervals for amounts hold the true value, over simulated audits.

The true value is that of two million synthetic people from the same source.
"""

from dataclasses import replace

import numpy as np

from auditor.spec.schema import Criterion
from auditor.statistics.amount_rows import AmountRows
from auditor.statistics.assess import assess
from benchmarks.coverage import GRAPH_DRAWS, NODES, TEST_NODES, planted_graph
from benchmarks.setup import arguments, publish

EVERYBODY = 2_000_000
TOLERANCES = {
    "mean_gap": 10,
    "standardised_gap": 0.2,
    "scoring_ratio": 0.8,
    "bias_gap": 10,
    "error_ratio": 0.8,
}
SETTINGS = {
    "normal": "Normal amounts",
    "linked": "Linked nodes",
    "log_normal": "Log-normal amounts",
    "zeros": "Claims that are 90% zero",
    "curved": "Curved in a `given` factor, no true gap",
}


def drawn(
    setting: str, random: np.random.Generator, share: float, community: np.ndarray
) -> AmountRows:
    """One person for each entry of `community`. `share` of them are in the first group."""
    size = len(community)
    groups = (random.random(size) > share).astype(int)
    risk = random.normal(size=size)
    given = 400 + 80 * risk + 12 * groups
    truly = 400 + 80 * risk + random.normal(0, 60, size)
    if setting == "linked":
        given += random.normal(0, 35, (community.max() + 1, 2))[community, groups]
    if setting in ("log_normal", "zeros"):
        given = 250 * np.exp(risk + 0.05 * groups)
        truly = 250 * np.exp(risk) * random.lognormal(-0.125, 0.5, size)
    if setting == "zeros":
        truly *= 10 * (random.random(size) < 0.1)
    if setting == "curved":
        risk += groups
        given = 250 * np.exp(0.6 * risk) + random.normal(0, 30, size)
        truly = 250 * np.exp(0.6 * risk) + random.normal(0, 60, size)
    zeros = np.zeros(size, dtype=int)
    return AmountRows(
        predictions=given,
        groups=groups,
        clusters=zeros,
        names=["a", "b"],
        amounts=truly,
        better=-1,
        factors=risk[:, None] if setting == "curved" else None,
        numeric=(True,),
    )


def coverage(setting: str, share: float, audits: int, seed: int) -> list[float]:
    """For each criterion."""
    random = np.random.default_rng(seed)
    given = ["risk"] if setting == "curved" else []
    criteria = [Criterion(metric=m, tolerance=t, given=given) for m, t in TOLERANCES.items()]
    truths = [0, 0, 1, 0, 1]
    if not given:
        everybody = drawn(setting, random, share, np.arange(EVERYBODY))
        truths = [assess(everybody, "group", each, "submitted").value for each in criteria]
    graphs = [planted_graph(random) for _ in range(GRAPH_DRAWS if setting == "linked" else 1)]
    held = []
    for audit in range(audits):
        nodes = random.choice(NODES, TEST_NODES, replace=False)
        community, found = (each[nodes] for each in graphs[audit % len(graphs)])
        sample = drawn(setting, random, share, community)
        if setting == "linked":
            sample = replace(sample, clusters=found)
        intervals = [assess(sample, "group", each, "submitted").interval for each in criteria]
        held.append(
            [low <= truth <= high for (low, high), truth in zip(intervals, truths, strict=True)]
        )
    return list(np.mean(held, axis=0))


if __name__ == "__main__":
    options = arguments(__doc__, audits=1000, seed=0)
    rows = [
        [name, f"{share:.0%}", *(f"{each:.1%}" for each in found)]
        for setting, name in SETTINGS.items()
        for share in (0.5, 0.15)
        for found in [coverage(setting, share, options.audits, options.seed)]
    ]
    header = ["Amounts", "Smaller group", *(f"`{metric}`" for metric in TOLERANCES)]
    publish("amount-coverage", header, rows, options.write)
