"""The paper's Table IV: how well 10% of the test nodes stand for all of them."""

import numpy as np

from auditor.explanations.explainer import Explainer
from auditor.explanations.representatives import cells_of
from auditor.explanations.strata import Cell, relax, round_selection
from auditor.explanations.swaps import Distances, gap_error, refine
from auditor.work import Work
from benchmarks.setup import GRAPHS, arguments, graph_spec, masked, publish

METHODS = ("Random", "Stratified", "Mean", "Stratified-Mean", "Ours")


def stratified(cell: Cell, random: np.random.Generator) -> np.ndarray:
    """Systematic sampling through the flow cells, so that each gets its share."""
    order = np.lexsort((random.random(cell.size), cell.flows))
    return order[((np.arange(cell.quota) + random.random()) * cell.size / cell.quota).astype(int)]


def errors(cells: list[Cell], draws: int) -> np.ndarray:
    """(methods, 2): Eq. 18 and the earth mover's distance, for one class."""
    random, distances = np.random.default_rng(0), [Distances(cell) for cell in cells]

    def score(chosen: list[np.ndarray]) -> list[float]:
        emd = np.mean(
            [distance.of(nodes) for distance, nodes in zip(distances, chosen, strict=True)]
        )
        return [float(gap_error(cells, chosen) or 0), float(emd)]

    rounded = [round_selection(cell, relax(cell)[0]) for cell in cells]
    return np.array(
        [
            np.mean(
                [
                    score([random.permutation(c.size)[: c.quota] for c in cells])
                    for _ in range(draws)
                ],
                axis=0,
            ),
            np.mean([score([stratified(c, random) for c in cells]) for _ in range(draws)], axis=0),
            score(
                [
                    np.argsort(-relax(c, stratified=False)[0], kind="stable")[: c.quota]
                    for c in cells
                ]
            ),
            score(rounded),
            score(refine(cells, rounded)),
        ]
    )


if __name__ == "__main__":
    options, results = arguments(__doc__, graphs=list(GRAPHS), seed=0, draws=1000), {}
    for graph in options.graphs:
        audit, mitigated = masked(graph_spec(graph, seed=options.seed))
        explainer = Explainer(audit.task.spec.explanations, audit.system, audit.held_out, Work())
        population = explainer.population(audit.held_out.primary)
        by_class = (
            cells_of(population, label, audit.system.outputs, mitigated.outputs, 0.1)
            for label in range(len(population.classes))
        )
        scored = [
            errors([cell for _, cell in cells.values()], options.draws)
            for cells in by_class
            if len(cells) > 1
        ]
        results[GRAPHS[graph]] = np.mean(scored, axis=0)
    for measure, (name, title) in enumerate(
        (("gap-error", "Eq. 18 error"), ("emd", "Earth mover's distance"))
    ):
        ratios = [table[-1, measure] / table[0, measure] for table in results.values()]
        rows = [
            [graph, *(f"{value:.4f}" for value in table[:, measure]), f"{ratio:.3f}"]
            for (graph, table), ratio in zip(results.items(), ratios, strict=True)
        ]
        rows.append(["**Mean**", *[""] * len(METHODS), f"{np.mean(ratios):.3f}"])
        publish(name, [title, *METHODS, "Ours ÷ Random"], rows, options.write)
