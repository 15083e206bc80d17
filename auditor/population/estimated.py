"""Groups that are not known for most rows: each row has a chance of being in each."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.encoder import column_of
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.graph.source import Source
from auditor.population.groups import MAX_GROUPS, Grouping, blanks_of
from auditor.spec.data import GroupSpec
from auditor.tables.column import Column, find, identity

FOLDS = 5
LEAST_SURVEYED = 10  # in each of two groups, to estimate from
MOST_COLUMNS = 500
ROUNDING = 0.05


def estimated_grouping(
    source: Source, spec: GroupSpec, among: np.ndarray | None = None
) -> Grouping:
    """Returns the groups, with the surveyed rows' codes and any chances that the table has."""
    table = source.attributes.spelled_like([*spec.by, *spec.probabilities.values()])
    names = list(spec.probabilities)
    codes = np.full(source.scored.size, NONE)
    if spec.estimate or spec.by[0] in table.names:
        codes, names = _surveyed(table.column(spec.by[0], "groups.by"), spec)
    chances = np.full((source.size, len(names)), np.nan)
    if spec.probabilities:
        columns = [
            table.column(name, "groups.probabilities") for name in spec.probabilities.values()
        ]
        chances[: len(codes)] = _chances(columns)
    grouping = Grouping(spec.by, source.padded(codes), names, chances=chances)
    if spec.reference:
        return replace(grouping, reference=find(spec.reference[0], names, "groups.reference"))
    if spec.protected and (len(names) > 2 or len(spec.protected) > 1):
        raise InputError("groups.protected would pool estimated groups. Give groups.reference.")
    protected = find(spec.protected[0], names, "groups.protected") if spec.protected else None
    return replace(grouping, protected=protected)


def _surveyed(column: Column, spec: GroupSpec) -> tuple[np.ndarray, list[str]]:
    found = column.categories(
        blank=[*spec.unknown, *blanks_of(column)], limit=MAX_GROUPS, advice=""
    )
    if spec.estimate:
        if (np.bincount(found.codes + 1)[1:] >= LEAST_SURVEYED).sum() < 2:
            raise InputError(
                f"groups.estimate learns from the rows where {column.name} is filled, and needs"
                f" {LEAST_SURVEYED} of them in each of two groups."
            )
        return found.codes, found.names
    names = list(spec.probabilities)
    places = {identity(name): at for at, name in enumerate(names)}
    codes = np.array([*(places.get(identity(name), NONE) for name in found.names), NONE])[
        found.codes
    ]
    column.refuse(
        (codes == NONE) & (found.codes != NONE),
        f"is not a group under groups.probabilities ({', '.join(names)}). Use the same names, or"
        " give data.recode.",
    )
    return codes, names


def _chances(columns: list[Column]) -> np.ndarray:
    """(rows, groups). A row is wholly blank, or adds up to 1 but for rounding."""
    chances = np.stack([column.numbers() for column in columns], axis=1)
    blank = np.isnan(chances).all(axis=1)
    for column, own in zip(columns, chances.T, strict=True):
        column.refuse(~blank & ~((own >= 0) & (own <= 1)), "is not a probability from 0 to 1.")
    totals = chances.sum(axis=1)
    advice = "is in a row whose probabilities do not add up to 1. Give a column for every group."
    columns[0].refuse(np.abs(totals - 1) > ROUNDING, advice)
    return chances / totals[:, None]


def with_estimates(grouping: Grouping, graph: Graph, seed: int) -> Grouping:
    """Returns the grouping with chances from features and neighbours.

    Each fold's chances are worked out with all of that fold's own answers hidden.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import

    links = graph.links
    incoming = links.incoming
    adjacency = sparse.csr_array(
        (np.ones(incoming.nnz), incoming.indices, incoming.indptr), incoming.shape
    )
    usable = [
        column_of(name).casefold() != grouping.by[0].casefold() for name in graph.feature_names
    ]
    columns = np.flatnonzero(usable)[: 0 if graph.stored else MOST_COLUMNS]
    if not len(columns) and not links.count:
        raise InputError("groups.estimate needs links, or columns under data.features.")
    own = dense(graph.features[:, columns])
    described = np.hstack([own, adjacency @ own / np.maximum(links.degree, 1)[:, None]])
    folds = np.random.default_rng(seed).integers(FOLDS, size=links.size)
    chances = np.zeros((links.size, len(grouping.names)))
    for fold in range(FOLDS):
        taught = (grouping.codes != NONE) & (folds != fold)
        answers = (grouping.codes[:, None] == np.arange(len(grouping.names))) * taught[:, None]
        inputs = np.hstack([described, *_shares_nearby(adjacency, answers.astype(float))])
        inputs = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 1e-9)
        model = LogisticRegression(C=0.1, max_iter=500).fit(inputs[taught], grouping.codes[taught])
        chances[np.ix_(folds == fold, model.classes_)] = model.predict_proba(inputs[folds == fold])
    return replace(grouping, chances=chances)


def _shares_nearby(adjacency: sparse.csr_array, answers: np.ndarray) -> list[np.ndarray]:
    """Each group's share of the answers one step away and two, drawn towards its overall share."""
    near = adjacency @ answers
    echoes = (adjacency * adjacency.T).sum(axis=1)[:, None] * answers
    usual = answers.sum(axis=0) / answers.sum()
    return [
        (counts + usual) / (counts.sum(axis=1, keepdims=True) + 1)
        for counts in (near, adjacency @ near - echoes)
    ]
