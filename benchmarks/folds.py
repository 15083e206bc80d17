"""How much narrower the leading interval is with pooled classes and five folds."""

import numpy as np

from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, publish


def row(graph: str, seed: int) -> list[str]:
    one_split = audited(graph_spec(graph, seed=seed)).held_out.findings({})
    folded = audited(graph_spec(graph, seed=seed, folds=5)).held_out.findings({})
    shown = (
        one_split.submitted[0],
        one_split.submitted[one_split.leading(pooled_first=True)],
        folded.submitted[folded.leading(pooled_first=True)],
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
