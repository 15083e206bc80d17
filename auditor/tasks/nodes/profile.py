"""Checks on the data itself: base rates, homophily, and features that give something away."""

import numpy as np

from auditor.codes import NONE
from auditor.population.dataset import Dataset
from auditor.population.groups import Grouping
from auditor.results.scope import GroupingProfile, GroupProfile
from auditor.statistics import copies as tallied
from auditor.tasks.classes.revealing import revealing

PROXY_AUC = 0.8
NODES_AT_ONCE = 2**16


def profile(dataset: Dataset, grouping: Grouping, tested: np.ndarray) -> GroupingProfile:
    """Each group's size, base rates and links, and the features that are its proxies."""
    graph = dataset.graph
    labels = dataset.labels
    codes = grouping.codes
    picked = True if dataset.picked is None else dataset.picked
    incoming = graph.links.incoming
    degree = graph.links.degree

    def same_share(values: np.ndarray) -> list[float | None]:
        """Of each group's links, the share whose two ends agree, where both are known."""
        if graph.real:  # a case's neighbours are copies, which have no group and no outcome
            return [None] * len(grouping.names)
        values = values.astype(np.int16)
        totals, same = np.zeros((2, len(grouping.names)), dtype=int)
        for start in range(0, len(degree), NODES_AT_ONCE):
            rows = slice(start, start + NODES_AT_ONCE)
            own = np.repeat(values[rows], degree[rows])
            other = values[incoming.indices[incoming.indptr[start] :][: len(own)]]
            group = np.repeat(codes[rows].astype(np.int16), degree[rows])
            known = (own != NONE) & (other != NONE) & (group != NONE)
            totals += np.bincount(group[known], minlength=len(totals))
            same += np.bincount(group[known & (own == other)], minlength=len(same))
        return [k / n if n else None for k, n in zip(same, totals, strict=True)]

    people = tallied.people(len(codes), graph.copies)
    groups = []
    for code, links in enumerate(zip(same_share(codes), same_share(labels), strict=True)):
        members = codes == code
        known = members & (labels != NONE)
        counts = tallied.counts(labels, graph.copies, known, len(dataset.known.classes))
        groups.append(
            GroupProfile(
                group=grouping.names[code],
                size=people[members].sum(),
                test=people[tested] @ members[tested],
                mean_degree=dataset.degree[members].mean() if members.any() else None,
                base_rates=list(counts / counts.sum()) if counts.any() else None,
                same_group_links=links[0],
                same_class_links=links[1],
            )
        )
    columns = {name.partition(" = ")[0] for name in graph.feature_names}
    return GroupingProfile(
        grouping=grouping.key,
        protected=None if grouping.protected is None else grouping.names[grouping.protected],
        threshold=grouping.threshold,
        unknown=(people * (codes == NONE))[: graph.scored].sum(where=picked),
        unknown_test=people[tested] @ (codes[tested] == NONE),
        groups=groups,
        used_as_feature=[name for name in grouping.by if name in columns],
        proxies=revealing(graph, codes, grouping.names, PROXY_AUC),
        reference=grouping.reference_name,
        values=grouping.unpooled.names if grouping.unpooled else [],
    )
