"""How the rows were sampled: which belong together, and how many people each stands for."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import Source
from auditor.population.owners import owners_of
from auditor.spec.schema import Spec, StakesSpec
from auditor.tables.column import MISSING


def declared_clusters(source: Source, name: str | None) -> np.ndarray | None:
    """A code for each scored node from `data.cluster`. A blank is a cluster of its own."""
    if source.tally:
        return source.tally.lines.clusters.astype(np.int64)
    if not name:
        return None
    codes, texts = source.attributes.column(name, "data.cluster").distinct
    codes = pd.factorize(texts.mask(texts.str.casefold().isin(MISSING)))[0][codes]
    blank = codes == NONE
    codes[blank] = codes.max() + 1 + np.arange(blank.sum())
    if not codes.any():
        raise InputError(f"data.cluster: every row has the same {name}, which leaves one cluster.")
    return codes


def clusters_of(
    source: Source, spec: Spec, declared: np.ndarray | None
) -> tuple[np.ndarray | None, list[str]]:
    """A code for each node, which rows share if they share a cluster, an id or an owner."""
    size = source.scored.size
    rows = np.arange(size)
    shared = [] if declared is None else [declared]
    notes = []
    if not source.linked and source.scored.id_column:
        people, distinct = pd.factorize(source.ids)
        if len(distinct) < size:
            shared.append(people)
            notes.append(f"The {size:,} rows have {len(distinct):,} ids, each kept in one cluster.")
    routes = [*dict.fromkeys(tuple(group.through) for group in spec.groups if group.through)]
    if spec.data.scored_link:  # both ends together would make one cluster of everybody
        end = routes[0][0] if routes else "source"
        routes = [(end,), *(each for each in routes if each[0] == end)]
    ties = [sparse.csr_array((np.ones(size, bool), (rows, codes))) for codes in shared]
    ties += [owners_of(source, list(route)).reached for route in routes]
    if not ties:
        return None, []
    joined = sparse.hstack(ties)
    components = csgraph.connected_components(
        sparse.block_array([[None, joined], [sparse.coo_array(joined.shape[::-1]), None]]),
        directed=False,
    )[1]
    codes = pd.factorize(components[:size])[0]
    return np.append(codes, codes.max() + 1 + np.arange(len(source.ids) - size)), notes


def row_weights(source: Source, name: str | None) -> np.ndarray | None:
    """A sampling weight for each node."""
    if source.tally:
        return source.tally.lines.copies.astype(float)
    if not name:
        return None
    column = source.attributes.column(name, "data.row_weight")
    weights = column.numbers()
    column.refuse(~(weights > 0), "is not a weight above 0. Delete a row that should not count.")
    if weights.max() > 1:
        return source.padded(weights, 1)
    sums = pd.Series(weights).groupby(source.scored.ids).agg(["sum", "size"])
    if (sums["size"] > 1).mean() > 0.5 and np.allclose(sums["sum"], 1, atol=0.025):
        raise InputError(
            f"data.row_weight: ids repeat, and each one’s {name} adds up to 1. Are these the"
            " chances"
            " of being in each group? As weights they would hide most of a gap. Give one row for"
            " each person, and name the columns under groups.probabilities."
        )
    return source.padded(weights, 1)


def error_costs(source: Source, stakes: StakesSpec, favoured: np.ndarray) -> np.ndarray:
    """What a wrong decision on each node costs. `favoured` flags those who merit the outcome."""

    def costs(name: str) -> np.ndarray | float:
        stake = getattr(stakes, name)
        if not isinstance(stake, str):
            return stake
        column = source.attributes.column(stake, f"stakes.{name}")
        values = column.numbers()
        column.refuse(~(values >= 0), "is not a cost of 0 or more, which every row needs.")
        return values

    return source.padded(np.where(favoured, costs("wrongly_refused"), costs("wrongly_favoured")), 0)
