"""A few test nodes whose scores shift as those of their whole group and class do."""

import math
from dataclasses import dataclass

import numpy as np

from auditor.explanations.strata import Cell, relax, round_selection
from auditor.explanations.swaps import Distances, gap_error, refine
from auditor.models.model import Outputs
from auditor.population.groups import Grouping
from auditor.results.explanations import CellShift, Representative, Shift
from auditor.results.record import Array

MAX_PER_CELL = 200


@dataclass(frozen=True, eq=False)
class ExplainedCases:
    """What explaining may read: every node's id, true label and group, and who was measured."""

    ids: np.ndarray
    labels: np.ndarray
    classes: list[str]
    favourable: int | None
    grouping: Grouping
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Representatives:
    nodes: Array
    shift: Shift


def cells_of(
    population: ExplainedCases, label: int, before: Outputs, after: Outputs, share: float
) -> dict[int, tuple[np.ndarray, Cell]]:
    """For each group that has test nodes of this class: those nodes, and their cell."""
    in_class = population.test[population.labels[population.test] == label]
    cells = {}
    for group in range(len(population.grouping.names)):
        if len(nodes := in_class[population.grouping.codes[in_class] == group]):
            scores = np.stack([before.scores[nodes, label], after.scores[nodes, label]])
            quota = min(math.ceil(round(share * len(nodes), 9)), MAX_PER_CELL)
            cells[group] = nodes, Cell(scores, quota)
    return cells


def choose_representatives(
    population: ExplainedCases, before: Outputs, after: Outputs, share: float
) -> Representatives:
    shifts = []
    errors = {}
    nodes = []
    for label, name in enumerate(population.classes):
        by_group = cells_of(population, label, before, after, share)
        cells = [cell for _, cell in by_group.values()]
        relaxed = [relax(cell) for cell in cells]
        chosen = refine(
            cells, [round_selection(c, r[0]) for c, r in zip(cells, relaxed, strict=True)]
        )
        errors[name] = gap_error(cells, chosen)
        for (group, (members, cell)), picked, (_, status) in zip(
            by_group.items(), chosen, relaxed, strict=True
        ):
            nodes += list(members[picked])
            shifts.append(_cell_shift(name, population.grouping.names[group], cell, picked, status))
    defined = [error for error in errors.values() if error is not None]
    shift = Shift(
        share=share,
        cap=MAX_PER_CELL if any(share * cell.size > MAX_PER_CELL for cell in shifts) else None,
        cells=shifts,
        gap_errors=errors,
        gap_error=float(np.mean(defined)) if defined else None,
        emd=float(np.mean([cell.emd for cell in shifts])),
        representatives=[_describe(population, node, before, after) for node in nodes],
    )
    return Representatives(np.array(nodes), shift)


def _cell_shift(label: str, group: str, cell: Cell, chosen: np.ndarray, status: str) -> CellShift:
    return CellShift(
        label=label,
        group=group,
        size=cell.size,
        chosen=cell.quota,
        mean_before=cell.scores[0].mean(),
        mean_after=cell.scores[1].mean(),
        flow=cell.flow(np.arange(cell.size)).tolist(),
        chosen_flow=cell.flow(chosen).tolist(),
        emd=Distances(cell).of(chosen),
        solver_status=status,
    )


def _describe(
    population: ExplainedCases, node: int, before: Outputs, after: Outputs
) -> Representative:
    label = population.labels[node]
    classes = population.classes
    return Representative(
        node=population.ids[node],
        label=classes[label],
        group=str(population.grouping.name_of(node)),
        before=before.scores[node, label],
        after=after.scores[node, label],
        decision_before=classes[before.decisions[node]],
        decision_after=classes[after.decisions[node]],
    )
