"""How often the intervals hold the true gap, over simulated audits of synthetic graphs.

In the clustered settings, each planted community shifts each group's rate by its own random
amount. In the segregated ones, each community also belongs wholly to one group. The audit is not
told the communities: it finds clusters from the edges, as it always does.
"""

import itertools

import numpy as np

from auditor.graph.merging import merge
from auditor.spec.schema import Criterion
from auditor.statistics.assess import assess
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.clusters import cluster
from benchmarks.setup import arguments, publish

NODES, TEST_NODES, COMMUNITIES = 6_000, 1_200, 60
RATES = np.array([0.7, 0.795])  # a gap just inside the tolerance, in every class: the hardest case
CRITERION = Criterion(metric="equal_opportunity", tolerance=0.1)
CORRELATION = 0.15
GRAPH_DRAWS = 10
KINDS = ("independent", "clustered", "segregated")


def planted_graph(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each node's true community, and the cluster that the audit finds for it."""
    sizes = random.multinomial(NODES, random.dirichlet(np.full(COMMUNITIES, 5.0)))
    community = np.repeat(np.arange(COMMUNITIES), sizes)
    source = np.repeat(np.arange(NODES), 5)
    near = (np.cumsum(sizes) - sizes)[community[source]] + random.integers(sizes[community[source]])
    target = np.where(
        random.random(len(source)) < 0.9, near, random.integers(NODES, size=len(source))
    )
    links = merge(NODES, np.stack([source, target]), None, directed=False, where=str).links
    return community, cluster(links.incoming, int(random.integers(2**31)))


def simulate(kind: str, share: float, classes: int, audits: int) -> list[float]:
    """Coverage, false "exceeds", and the coverage if the nodes were taken as independent."""
    random = np.random.default_rng(0)
    graphs, outcomes = [planted_graph(random) for _ in range(GRAPH_DRAWS)], []
    for audit in range(audits):
        nodes = random.choice(NODES, TEST_NODES, replace=False)
        community, found = (values[nodes] for values in graphs[audit % GRAPH_DRAWS])
        groups, labels = (
            (random.random(TEST_NODES) > share).astype(int),
            random.integers(classes, size=TEST_NODES),
        )
        rates = np.broadcast_to(RATES, (COMMUNITIES, 2))
        if kind == "segregated":
            groups = (random.permutation(COMMUNITIES)[community] >= share * COMMUNITIES).astype(int)
        if kind != "independent":
            rates = random.beta(rates * (1 / CORRELATION - 1), (1 - rates) * (1 / CORRELATION - 1))
            labels = np.where(random.random(TEST_NODES) < 0.7, community % classes, labels)
        right = random.random(TEST_NODES) < rates[community, groups]
        decisions, names = (
            np.where(right, labels, (labels + 1) % classes),
            list(map(str, range(classes))),
        )
        sample = ClassRows(
            labels=labels,
            decisions=decisions,
            probabilities=None,
            groups=groups,
            clusters=found,
            names=["a", "b"],
            classes=names,
            favourable=1 if classes == 2 else None,
        )
        ours, naive = (
            assess(each, "group", CRITERION, "submitted") for each in (sample, sample.unclustered())
        )
        covered = [
            bool(f.interval and f.interval[0] <= np.ptp(RATES) <= f.interval[1])
            for f in (ours, naive)
        ]
        outcomes.append([covered[0], ours.verdict == "exceeds", covered[1]])
    return list(np.mean(outcomes, axis=0))


if __name__ == "__main__":
    options = arguments(__doc__, audits=2000)
    rows = [
        [
            kind,
            f"{share * TEST_NODES:.0f} and {(1 - share) * TEST_NODES:,.0f}",
            classes,
            *(f"{value:.1%}" for value in simulate(kind, share, classes, options.audits)),
        ]
        for kind, share, classes in itertools.product(KINDS, (0.5, 0.04), (2, 7))
    ]
    header = [
        "Nodes",
        "Group sizes",
        "Classes",
        "Coverage",
        "False “exceeds”",
        "Coverage without clusters",
    ]
    publish("coverage", header, rows, options.write)
