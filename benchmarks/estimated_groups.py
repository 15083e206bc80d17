"""Audits in which the group is estimated: on synthetic people, and on COMPAS."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from auditor.graph.graph import NONE
from auditor.spec.schema import Criterion
from auditor.statistics.assess import assess
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.mean_estimator import MeanEstimator
from benchmarks.coverage import NODES, planted_graph
from benchmarks.setup import arguments, data_folder, publish

PARITY = Criterion(metric="statistical_parity", tolerance=0.1)
SHARE = 0.35  # of people in the second group
GAP = 0.12  # a true breach, just past the tolerance


@dataclass(frozen=True)
class Proxy:
    """`tilt` is how far decisions follow the proxy within a group, and `off` miscalibrates it."""

    auc: float
    off: bool = False
    tilt: float = 0
    linked: bool = False


PROXIES = {
    "AUC 0.60": Proxy(0.6),
    "AUC 0.75": Proxy(0.75),
    "AUC 0.90": Proxy(0.9),
    "AUC 0.95": Proxy(0.95),
    "AUC 0.90, miscalibrated": Proxy(0.9, off=True),
    "AUC 0.90, decisions follow the proxy": Proxy(0.9, tilt=0.1),
    "AUC 0.90, decisions go against the proxy": Proxy(0.9, tilt=-0.1),
    "AUC 0.90, linked nodes": Proxy(0.9, linked=True),
}


def drawn(
    proxy: Proxy, random: np.random.Generator, graph: tuple[np.ndarray, np.ndarray]
) -> ClassRows:
    """People with their true groups, and with chances."""
    community, clusters = graph
    groups = (random.random(NODES) < SHARE).astype(int)
    apart = 2**0.5 * ndtri(proxy.auc)
    noise = random.normal(size=NODES)
    logits = apart * (noise + apart * (groups - 0.5)) + np.log(SHARE / (1 - SHARE))
    chance = expit(1.6 * logits - 1.2 if proxy.off else logits)
    rates = 0.6 - GAP * groups - proxy.tilt * noise.clip(-2, 2)
    if proxy.linked:
        rates += random.uniform(-0.25, 0.25, (community.max() + 1, 2))[community, groups]
    decisions = (random.random(NODES) < rates).astype(int)
    clusters = clusters if proxy.linked else 0 * clusters
    labels = np.full(NODES, NONE)
    chances = np.stack([1 - chance, chance], axis=1)
    names = ["a", "b"]
    return ClassRows(
        labels=labels,
        decisions=decisions,
        probabilities=None,
        groups=groups,
        clusters=clusters,
        names=names,
        classes=["0", "1"],
        favourable=1,
        chances=chances,
    )


def surveying(sample: ClassRows, share: float, random: np.random.Generator) -> ClassRows:
    asked = random.random(len(sample)) < share
    return replace(sample, groups=np.where(asked, sample.groups, NONE))


def trial(
    sample: ClassRows, truth: float, criterion: Criterion, share: float, seed: int
) -> list[float]:
    """From chances alone, and with a survey: the figures that `row` names."""
    random = np.random.default_rng(seed)
    asked = surveying(sample, share, random)
    only_asked = replace(asked.subset(asked.groups != NONE), chances=None)
    alone, both = (
        assess(each, "group", criterion, "submitted")
        for each in (surveying(sample, 0, random), asked)
    )
    return [
        alone.estimation.weighted,
        alone.estimation.regression,
        *(each.interval[0] <= truth <= each.interval[1] for each in (alone, both)),
        *(each.verdict == "within" for each in (alone, both)),
        *(signed_width(each, criterion) for each in (asked, only_asked)),
    ]


def signed_width(sample: ClassRows, criterion: Criterion) -> float:
    """Of the interval on the difference, before it is cut off at 0."""
    measure = criterion.measure_among(sample.classes, sample.favourable)
    estimator = MeanEstimator(sample, measure)
    return float(np.ptp(estimator.signed_gap(estimator.described(estimator.worst)).interval))


def row(name: str, truth: float, trials: list[list[float]]) -> list[str]:
    weighted, regression, *shares, width, plain_width = np.mean(trials, axis=0)
    holds_alone, holds, passes_alone, passes = (f"{each:.1%}" for each in shares)
    points = [f"{100 * each:.1f}" for each in (truth, weighted, regression)]
    return [name, *points, holds_alone, passes_alone, holds, passes, f"{width / plain_width:.2f}"]


def simulated(audits: int, seed: int) -> list[list[str]]:
    random = np.random.default_rng(seed)
    graphs = [planted_graph(random) for _ in range(10)]
    return [
        row(
            name,
            GAP,
            [
                trial(drawn(proxy, random, graphs[at % 10]), GAP, PARITY, 0.05, seed + at)
                for at in range(audits)
            ],
        )
        for name, proxy in PROXIES.items()
    ]


def compas(audits: int, seed: int) -> list[str]:
    """The false-positive gap between Black and white defendants, with a tenth surveyed."""
    rows = pd.read_csv(data_folder() / "compas/compas.csv")
    rows = rows[rows["race"].isin(["African-American", "Caucasian"])]
    chances = rows[["p_white", "p_black"]].to_numpy()
    with np.errstate(invalid="ignore"):
        chances = chances / chances.sum(axis=1, keepdims=True)
    groups = (rows["race"] == "African-American").to_numpy(dtype=int)
    decisions = (rows["decile_score"] >= 5).to_numpy(dtype=int)
    labels = rows["two_year_recid"].to_numpy()
    names = ["white", "black"]
    sample = ClassRows(
        labels=labels,
        decisions=decisions,
        probabilities=None,
        groups=groups,
        clusters=0 * groups,
        names=names,
        classes=["0", "1"],
        favourable=0,
    )
    criterion = Criterion(metric="false_positive_rate", positive="1", tolerance=0.1)
    truth = assess(sample, "race", criterion, "submitted").value
    sample = replace(sample, chances=chances)
    trials = [trial(sample, truth, criterion, 0.1, seed + at) for at in range(audits)]
    return row("COMPAS, from surnames, a tenth surveyed", truth, trials)


if __name__ == "__main__":
    options = arguments(__doc__, audits=1000, seed=0)
    header = [
        "Proxy",
        "True gap",
        "Weighted",
        "Regression",
        "Alone: holds the gap",
        "Alone: “within”",
        "Survey: holds the gap",
        "Survey: “within”",
        "Width ÷ the surveyed rows’ alone",
    ]
    rows = [*simulated(options.audits, options.seed), compas(options.audits, options.seed)]
    publish("estimated-groups", header, rows, options.write)
