"""The other intervals' coverage, false alarms over twelve periods, and the pooled verdict's power.

The graphs are those of `coverage`. Each true gap is just inside the tolerance of 0.10.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtr

from auditor.measures.classification import TRUE_POSITIVES
from auditor.measures.measure import RateOf
from auditor.spec.schema import Criterion, UsefulnessSpec
from auditor.statistics.assess import assess
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.rates import rates_by_group
from auditor.statistics.trend import trend
from auditor.statistics.usefulness import usefulness
from benchmarks.coverage import (
    COMMUNITIES,
    CORRELATION,
    GRAPH_DRAWS,
    NODES,
    RATES,
    TEST_NODES,
    planted_graph,
)
from benchmarks.setup import arguments, audited, graph_spec, publish

GAP = float(np.ptp(RATES))
PERIODS = 12
SEPARATION = 1.2
METRICS = (
    "pooled_opportunity",
    "false_positive_rate",
    "precision",
    "calibration",
    "given",
    "row_weight",
)


class Draw:
    """One simulated set of test nodes. If `linked`, each community shifts each group's rate."""

    def __init__(
        self, random: np.random.Generator, graph: tuple[np.ndarray, np.ndarray], linked: bool
    ) -> None:
        nodes = random.choice(NODES, TEST_NODES, replace=False)
        self.random = random
        self.linked = linked
        self.community, self.clusters = (values[nodes] for values in graph)
        self.groups = random.integers(2, size=TEST_NODES)
        rates = np.broadcast_to(RATES, (COMMUNITIES, 2))
        if linked:
            rates = random.beta(rates * (1 / CORRELATION - 1), (1 - rates) * (1 / CORRELATION - 1))
        self.rates = rates[self.community, self.groups]

    def coins(self, chance: np.ndarray | float) -> np.ndarray:
        return (self.random.random(TEST_NODES) < chance).astype(int)

    def sample(
        self, labels: np.ndarray, decisions: np.ndarray, classes: int = 2, **more: object
    ) -> ClassRows:
        names = list(map(str, range(classes)))
        plain = ClassRows(
            labels=labels,
            decisions=decisions,
            probabilities=None,
            groups=self.groups,
            clusters=self.clusters,
            names=["a", "b"],
            classes=names,
            favourable=1 if classes == 2 else None,
        )
        return replace(plain, **more)

    def for_metric(self, name: str) -> tuple[ClassRows, str]:
        """A sample in which this criterion's true value is GAP."""
        hits = self.coins(self.rates)
        half = self.coins(0.5)
        if name == "pooled_opportunity":
            labels = np.where(
                self.coins(0.7), self.community % 7, self.random.integers(7, size=TEST_NODES)
            )
            return self.sample(labels, np.where(hits, labels, (labels + 1) % 7), 7), name
        if name == "false_positive_rate":
            return self.sample(half, hits), name
        if name == "precision":
            return self.sample(hits, half), name
        if name == "row_weight":
            return self.sample(
                half, hits, weights=self.random.lognormal(0, 0.7, TEST_NODES)
            ), "statistical_parity"
        # A factor that differs between the groups, and moves both groups' rates alike.
        level = self.random.random(TEST_NODES) ** np.where(self.groups, 0.6, 1.6)
        strata = (level * 4).astype(int)
        lowered = 0.3 * (1 - (strata / 3 if name == "given" else level))
        outcome = hits * self.coins(1 - lowered / RATES[self.groups])
        if name == "given":
            return self.sample(outcome, outcome, strata=strata), "statistical_parity"
        scores = np.stack([1 - level, level], axis=1)
        return self.sample(outcome, half, probabilities=scores), name

    def criterion(self, name: str) -> tuple[bool, bool]:
        """Whether the interval holds the truth, and whether the verdict is "exceeds"."""
        sample, metric = self.for_metric(name)
        found = assess(sample, "group", Criterion(metric=metric), "submitted")
        return found.interval[0] <= GAP <= found.interval[1], found.verdict == "exceeds"

    def own_rate(self) -> bool:
        sample = self.sample(np.ones(TEST_NODES, dtype=int), self.coins(self.rates))
        low, high = rates_by_group(sample, RateOf(TRUE_POSITIVES, 1))[0].interval
        return low <= RATES[0] <= high

    def auc(self) -> bool:
        labels = self.coins(0.15)
        shared = 0.15 if self.linked else 0  # of the variance, by community and class
        shifts = self.random.normal(0, shared**0.5, (COMMUNITIES, 2))[self.community, labels]
        score = expit(
            SEPARATION * labels + shifts + self.random.normal(0, (1 - shared) ** 0.5, TEST_NODES)
        )
        sample = self.sample(labels, labels, probabilities=np.stack([1 - score, score], axis=1))
        low, high = usefulness(sample, UsefulnessSpec()).interval
        return low <= ndtr(SEPARATION / 2**0.5) <= high

    def balanced_accuracy(self) -> bool:
        labels = self.coins(0.15)
        sample = self.sample(labels, np.where(self.coins(self.rates), labels, 1 - labels))
        low, high = usefulness(sample, UsefulnessSpec()).interval
        return low <= RATES.mean() <= high


def over_periods(draws: list[Draw]) -> tuple[bool, bool]:
    """Whether any period exceeds, and whether the gap is said to change."""
    criterion = Criterion(metric="statistical_parity")
    samples = {
        str(at): each.sample(each.coins(0.5), each.coins(each.rates))
        for at, each in enumerate(draws)
    }
    found = [assess(each, "group", criterion, "submitted", PERIODS) for each in samples.values()]
    moves = trend(samples, criterion.measure, found[0].lead)
    return any(f.verdict == "exceeds" for f in found), moves.changed


def power(audits: int) -> list[str]:
    """With no gap, at the class and group sizes and the accuracy of an audit of Cora."""
    audit = audited(graph_spec("cora"))
    real = audit.held_out.cases.class_rows(audit.held_out.outputs, audit.held_out.primary)
    right = np.bincount(real.labels, real.labels == real.decisions) / np.bincount(real.labels)
    random = np.random.default_rng(0)
    within = []
    for _ in range(audits):
        hits = random.random(len(real)) < right[real.labels]
        sample = replace(real, decisions=np.where(hits, real.labels, (real.labels + 1) % 7))
        metrics = ("equal_opportunity", "pooled_opportunity")
        worst, pooled = (
            assess(sample, "degree", Criterion(metric=m), "submitted") for m in metrics
        )
        leads = worst if worst.verdict == "exceeds" or worst.cancelling else pooled
        within.append([worst.verdict == "within", leads.verdict == "within"])
    return [f"{share:.1%}" for share in np.mean(within, axis=0)]


if __name__ == "__main__":
    options = arguments(__doc__, audits=2000, seed=0)
    random = np.random.default_rng(options.seed)
    graphs = [planted_graph(random) for _ in range(GRAPH_DRAWS)]
    cells: dict[str, list[str]] = {}
    for linked in (False, True):
        draws = [Draw(random, graphs[at % GRAPH_DRAWS], linked) for at in range(options.audits)]
        for name in METRICS:
            shares = np.mean([each.criterion(name) for each in draws], axis=0)
            cells.setdefault(f"`{name}`", []).extend(f"{share:.1%}" for share in shares)
        for name, covers in (
            ("A group’s own rate", Draw.own_rate),
            ("AUC", Draw.auc),
            ("Balanced accuracy", Draw.balanced_accuracy),
        ):
            cells.setdefault(name, []).extend([f"{np.mean(list(map(covers, draws))):.1%}", ""])
        years = [
            over_periods([Draw(random, graphs[at % GRAPH_DRAWS], linked) for at in range(PERIODS)])
            for _ in range(options.audits // 2)
        ]
        for name, share in zip(
            ("Any of twelve periods", "A change over twelve periods"),
            np.mean(years, axis=0),
            strict=True,
        ):
            cells.setdefault(name, []).extend(["", f"{share:.1%}"])
    header = [
        "Interval",
        "Independent: coverage",
        "False alarms",
        "Linked: coverage",
        "False alarms",
    ]
    publish("more-coverage", header, ([name, *row] for name, row in cells.items()), options.write)
    publish(
        "power",
        ["“Within”, by the worst class", "By the leading finding"],
        [power(options.audits)],
        options.write,
    )
