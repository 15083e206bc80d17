"""Saying in words which links a rule drops."""

from collections.abc import Iterator

import numpy as np

from auditor.tasks.nodes.system import System

MOST_LINKS = 5_000_000  # evenly spread, so many give every share to the whole percent shown


def dropped_links(changed: System) -> str:
    """The share of links dropped, and the one plain condition that goes with it most."""
    assert changed.keep is not None
    counted = slice(None, None, 1 + len(changed.keep) // MOST_LINKS)
    dropped = ~changed.keep[counted]
    opening = (
        f"Have the model ignore the {changed.nouns.links} that a small learnt rule picks, here"
        f" {dropped.mean():.0%} of them."
    )
    if not dropped.any():
        return opening

    def correlation(holds: np.ndarray) -> float:
        share = holds.mean()
        return (dropped[holds].mean() - dropped.mean()) * np.sqrt(share / (1 - share))

    every = _conditions(changed, counted)
    conditions = ((words, holds) for words, holds in every if 0 < holds.mean() < 1)
    if (best := max(conditions, key=lambda each: correlation(each[1]), default=None)) is None:
        return opening
    words, holds = best
    return (
        f"{opening} It drops {dropped[holds].mean():.0%} of the {changed.nouns.links} {words}, and"
        f" {dropped[~holds].mean():.0%} of the others."
    )


def _conditions(system: System, counted: slice) -> Iterator[tuple[str, np.ndarray]]:
    links = system.graph.links
    if links.schema.typed:
        for code, link_type in enumerate(links.schema.link_types):
            yield f"of the type “{link_type.name}”", links.link_type[counted] == code
    scored = np.arange(links.size) < system.graph.scored
    median = int(np.median(links.degree[scored]))
    thin = scored & (links.degree <= median)
    nouns = system.nouns
    sizes = {
        f"{nouns.cases} with {nouns.by_degree(median, low=True)}": thin,
        f"{nouns.cases} with {nouns.by_degree(median, low=False)}": scored & ~thin,
    }
    decisions = np.where(scored, system.submitted.outputs.decisions, -1)
    first, second = links.edges[:, counted]
    differ = (decisions[first] != decisions[second]) & scored[first] & scored[second]
    yield f"between {nouns.cases} with different decisions", differ
    yield f"between {nouns.cases} with the same decision", decisions[first] == decisions[second]
    for size, members in sizes.items():
        yield f"of {size}", members[first] | members[second]
        yield (
            f"between {size} and others with another decision",
            (members[first] | members[second]) & differ,
        )
        for label, name in enumerate(system.classes):
            given = decisions == label
            holds = (members[first] & given[second]) | (members[second] & given[first])
            yield f"between {size} and others that the model judges “{name}”", holds
