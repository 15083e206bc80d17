"""The paper's Table III under both protocols, with the controls."""

import numpy as np

from auditor.audits.nodes.mask import mitigation
from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, mask_of, publish

# Liu et al. 2022, Table III: l1, l2, accuracy; then the change in l1 and l2, and accuracy after.
PAPER = {
    "cora": ("1.47", "0.44", "83", "−0.34", "±0.02", "90"),
    "citeseer": ("1.74", "0.77", "74", "−0.53", "−0.34", "77"),
    "pubmed": ("0.86", "0.44", "86", "−0.47", "−0.36", "86"),
    "amazon_photo": ("1.94", "0.94", "82", "−1.00", "−0.51", "92"),
    "amazon_computers": ("4.20", "1.74", "65", "−2.44", "−1.33", "78"),
    "coauthor_cs": ("4.11", "2.26", "85", "−1.59", "−0.98", "89"),
    "coauthor_physics": ("0.88", "0.38", "92", "−0.34", "−0.17", "96"),
}
CONTROLS = (
    "Random removal",
    "Pruning high degrees",
    "Doubled confidence",
    "The paper’s comparison mask",
)


def means(graph: str, protocol: str, seeds: list[int]) -> dict[str, np.ndarray]:
    """For each row of the trade-off table: accuracy, l1, l2, the TPR gap, and the share removed."""
    rows: dict[str, list[list[float | None]]] = {}
    for seed in seeds:
        spec = graph_spec(graph, seed=seed, mitigation={"protocol": protocol})
        audit = audited(spec)
        for row in mitigation(mask_of(audit), audit.held_out).trade_offs:
            test = row.test
            share = row.removed / audit.system.graph.links.count
            for name in (row.name, "chosen")[: 1 + row.chosen]:
                rows.setdefault(name, []).append(
                    [100 * test.accuracy, test.l1, test.l2, test.tpr_gap, 100 * share]
                )
    return {name: np.mean(np.array(values, dtype=float), axis=0) for name, values in rows.items()}


def held_out(results: dict[str, dict[str, np.ndarray]], write: bool) -> None:
    effects, controls = [], []
    for rows in results.values():
        before, after = rows["Change nothing"], rows["chosen"]
        effects.append(
            [*before[:3], after[0] - before[0], *(100 * (1 - after[1:4] / before[1:4])), after[4]]
        )
        controls.append([100 * (1 - rows[name][2] / before[2]) for name in ("chosen", *CONTROLS)])
    names = [*(GRAPHS[graph] for graph in results), "**Mean**"]
    forms = ("{:.1f}", "{:.2f}", "{:.2f}", "{:+.1f}", "{:.0f}%", "{:.0f}%", "{:.0f}%", "{:.0f}%")
    header = [
        "Graph",
        "Accuracy",
        "l1",
        "l2",
        "Accuracy change",
        "l1 cut",
        "l2 cut",
        "TPR gap cut",
        "Edges removed",
    ]
    table = zip(names, [*effects, np.mean(effects, axis=0)], strict=True)
    publish(
        "held-out", header, ([name, *map(str.format, forms, row)] for name, row in table), write
    )
    table = zip(names, [*controls, np.mean(controls, axis=0)], strict=True)
    cuts = ([name, *(f"{cut:.0f}%" for cut in row)] for name, row in table)
    publish("controls", ["Cut in l2", "Chosen mask", *CONTROLS], cuts, write)


def in_sample(results: dict[str, dict[str, np.ndarray]], write: bool) -> None:
    table = []
    for graph, rows in results.items():
        before, after = rows["Change nothing"], rows["chosen"]
        ours = (f"{before[1]:.2f}", f"{before[2]:.2f}", f"{before[0]:.1f}")
        ours += (f"{after[1] - before[1]:+.2f}", f"{after[2] - before[2]:+.2f}", f"{after[0]:.1f}")
        table.append(
            [GRAPHS[graph], *(f"{a} ({b})" for a, b in zip(ours, PAPER[graph], strict=True))]
        )
    header = [
        "Ours (the paper's)",
        "l1",
        "l2",
        "Accuracy",
        "l1 change",
        "l2 change",
        "Accuracy after",
    ]
    publish("paper-protocol", header, table, write)


if __name__ == "__main__":
    options = arguments(
        __doc__, graphs=list(GRAPHS), seeds=[0, 1, 2, 3, 4], protocols=["held_out", "paper"]
    )
    for protocol in options.protocols:
        measured = {graph: means(graph, protocol, options.seeds) for graph in options.graphs}
        (held_out if protocol == "held_out" else in_sample)(measured, options.write)
