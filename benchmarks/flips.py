"""The search for flips beside an exhaustive one, each change checked alone on the real model."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from auditor.causes.flip_search import CaseChange, FlipSearch
from auditor.causes.flips import actionable, flips
from benchmarks.alternatives import specs
from benchmarks.setup import arguments, audited, graph_spec, publish

CASES = 40
EXHAUSTIVE = 3
GRID = np.linspace(0, 1, 5)


def flipped(search: FlipSearch, node: int, wanted: int, changes: tuple[CaseChange, ...]) -> bool:
    logits = search.logits({search.case(node, wanted): changes})
    return search.system.model.rule.outputs(logits).decisions[0] == wanted


def shortest(search: FlipSearch, node: int, wanted: int) -> int | None:
    """Over every set of the case's links, and five values across each feature's range."""
    options = [[CaseChange(edge=int(edge))] for edge in search.system.graph.links.senders(node)[1]]
    for feature, seen in search.seen.items():
        options.append(
            [CaseChange(feature=feature, value=v) for v in np.quantile(seen, GRID, method="lower")]
        )
    for size in range(1, EXHAUSTIVE + 1):
        sets = (
            c
            for chosen in itertools.combinations(options, size)
            for c in itertools.product(*chosen)
        )
        if any(flipped(search, node, wanted, changes) for changes in sets):
            return size
    return None


def trial(spec: dict[str, Any]) -> list[tuple[int, int | None, bool]]:
    """For each case: our flip's length, the shortest, and whether ours flips when made afresh."""
    audit = audited(spec)
    system = audit.system
    held_out = audit.held_out
    graph = system.graph
    finding = held_out.cases.finding(held_out.outputs, held_out.primary)
    features = {each.name: each for each in actionable(graph, audit.task.spec)}
    seen = {
        each: np.unique(each.values(graph, np.arange(graph.scored))) for each in features.values()
    }
    search = FlipSearch(system, seen)
    position = {name: at for at, name in enumerate(graph.ids)}
    outcomes = []
    for case in flips(audit.task.spec, system, held_out, held_out.primary, finding).cases:
        node = position[case.node]
        wanted = system.classes.index(case.wanted)
        edges = dict(zip(*graph.links.senders(node), strict=True))
        changes = tuple(
            CaseChange(edge=edges[position[e.other]])
            if e.other
            else CaseChange(feature=features[e.feature], value=e.value)
            for e in case.edits
        )
        outcomes.append(
            (len(changes), shortest(search, node, wanted), flipped(search, node, wanted, changes))
        )
    return outcomes


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        example = specs(Path(scratch))["Synthetic example, as shipped"]
        asked = {"explanations": {"flips": CASES, "actionable": ["utilisation"]}}
        for name, spec in (
            ("Synthetic example", example | asked),
            ("Cora", graph_spec("cora", explanations={"flips": CASES})),
        ):
            cases = [each for seed in options.seeds for each in trial(spec | {"seed": seed})]
            shown = [real for length, _, real in cases if length]
            possible = [(length, least) for length, least, _ in cases if least]
            both = np.array([each for each in possible if each[0]])
            longer = both[:, 0].mean() / both[:, 1].mean() - 1
            rows.append(
                [
                    name,
                    len(cases),
                    f"{sum(shown)} of {len(shown)}",
                    f"{len(both)} of {len(possible)}",
                    f"{longer:.1%}",
                ]
            )
    header = [
        "Data",
        "Cases",
        "Shown flips that flip",
        "Found, of those possible in three changes",
        "Longer than the shortest by",
    ]
    publish("flips", header, rows, options.write)
