"""What the recommended remedy does to the summed gap in true-positive rates, on seven graphs."""

import numpy as np

from auditor.remedies.search import search_remedies
from auditor.statistics.gaps import by_chance, summed_gaps
from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, publish

TOLERANCE = 0.02


def trial(graph: str, seed: int) -> tuple[list[float], str]:
    """The gap before, after and by chance, the change in accuracy, and the remedy."""
    criteria = [{"metric": "equal_opportunity", "tolerance": TOLERANCE}]
    audit = audited(
        graph_spec(graph, seed=seed, criteria=criteria, mitigation=False, remedies=True)
    )
    chosen = search_remedies(audit.development, audit.development).choice.attempt
    primary = audit.held_out.primary
    systems = (audit.system, chosen.best.system if chosen else audit.system)
    samples = [audit.held_out.cases.sample(each.outputs, primary) for each in systems]
    before, after = (summed_gaps(sample, primary.measure) for sample in samples)
    chance = by_chance(samples[0], primary.measure, seed).tpr_gap
    figures = [before.tpr_gap, after.tpr_gap, chance, 100 * (after.accuracy - before.accuracy)]
    return figures, chosen.remedy.name if chosen else "none"


def row(name: str, figures: np.ndarray, remedies: str) -> list[str]:
    before, after, chance, accuracy = figures
    cuts = (1 - after / before, (before - after) / (before - chance))
    gaps = (f"{value:.3f}" for value in (before, after, chance))
    return [name, *gaps, *(f"{cut:.0%}" for cut in cuts), f"{accuracy:+.1f}", remedies]


if __name__ == "__main__":
    options = arguments(__doc__, graphs=list(GRAPHS), seeds=[0, 1, 2, 3, 4])
    rows = []
    means = []
    for graph in options.graphs:
        figures, remedies = zip(*(trial(graph, seed) for seed in options.seeds), strict=True)
        means.append(np.mean(figures, axis=0))
        counted = ", ".join(f"{name} {remedies.count(name)}" for name in sorted(set(remedies)))
        rows.append(row(GRAPHS[graph], means[-1], counted))
        print(rows[-1], flush=True)
    rows.append(row("**Mean**", np.mean(means, axis=0), ""))
    header = [
        "Graph",
        "Gap before",
        "After",
        "By chance",
        "Cut",
        "Cut in the part above chance",
        "Accuracy change",
        "Recommended",
    ]
    publish("recommendation", header, rows, options.write)
