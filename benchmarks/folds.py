"""How much narrower the leading interval is with pooled classes and five folds."""

import numpy as np

from auditor.tasks.nodes.findings import leading, submitted_findings
from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, publish


def row(graph: str, seed: int) -> list[str]:
    one_split = submitted_findings(audited(graph_spec(graph, seed=seed)).held_out)
    folded = submitted_findings(audited(graph_spec(graph, seed=seed, folds=5)).held_out)
    shown = (
        one_split[0],
        one_split[leading(one_split, [], pooled_first=True)],
        folded[leading(folded, [], pooled_first=True)],
    )
    cells = [
        f"{100 * f.value:.1f} ({100 * f.interval[0]:.1f} to {100 * f.interval[1]:.1f}), {f.verdict}"
        + (", worst class" if at and f.metric == "equal_opportunity" else "")
        + (f" (`{f.doubts[0].kind}`)" if at and f.doubts else "")
        for at, f in enumerate(shown)
    ]
    return [GRAPHS[graph], *cells, f"{np.ptp(shown[2].interval) / np.ptp(shown[0].interval):.2f}"]


if __name__ == "__main__":
    options = arguments(__doc__, graphs=list(GRAPHS), seed=0)
    header = [
        "Graph",
        "The worst class",
        "Leading",
        "Leading, five folds",
        "Its width over the first",
    ]
    publish("folds", header, [row(graph, options.seed) for graph in options.graphs], options.write)
