"""Following links from each scored node to the people behind it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import NodeTable, Source
from auditor.spec.data import ENDS
from auditor.tables.column import Categories

MIXED = "mixed"


@dataclass(frozen=True, eq=False)
class Owners:
    """`reached` is (scored nodes, rows of `nodes`), and is true where one leads to the other."""

    nodes: NodeTable
    reached: sparse.csr_array

    def carried(self, found: Categories) -> Categories:
        """Each scored node's value from its owners' known ones, or `mixed` where they differ."""
        cells = self.reached.tocoo()
        values = found.codes[cells.col]
        known = values != NONE
        lowest = np.full(self.reached.shape[0], len(found.names))
        highest = np.full(self.reached.shape[0], NONE)
        np.minimum.at(lowest, cells.row[known], values[known])
        np.maximum.at(highest, cells.row[known], values[known])
        notes = list(found.notes)
        if unowned := int((np.diff(self.reached.indptr) == 0).sum()):
            notes.append(f"Scored nodes that lead to no {self.nodes.type}: {unowned:,}.")
        if not (differ := lowest < highest).any():
            return Categories(highest, found.names, notes)
        name = f"{MIXED} (several)" if MIXED in map(str.casefold, found.names) else MIXED
        return Categories(np.where(differ, len(found.names), highest), [*found.names, name], notes)


def owners_of(source: Source, through: list[str]) -> Owners:
    """Each link type is followed from whichever end has been reached, or from source to target."""
    links = source.links
    schema = links.schema
    at = schema.scored
    reached = sparse.eye_array(source.scored.size, links.size, dtype=bool, format="csr")
    if schema.anchors and through[0] not in ENDS:
        raise InputError("groups.through: from a scored link, it starts with source or target.")
    for name in through:
        code = schema.link_type(name, "groups.through")
        start, end = schema.ends_of(code)
        if at not in (start, end):
            raise InputError(
                f"groups.through: {name} joins {schema.node_types[start]} and"
                f" {schema.node_types[end]}, but the route has reached {schema.node_types[at]}."
            )
        ends = (
            source.listed[code].ends if source.listed else links.edges[:, links.link_type == code]
        )
        ends = ends if at == start else ends[::-1]
        step = sparse.csr_array((np.ones(ends.shape[1], bool), tuple(ends)), (links.size,) * 2)
        reached = reached @ step
        at = end if at == start else start
    nodes = source.nodes[at]
    return Owners(nodes, reached[:, nodes.start : nodes.start + nodes.size])
