"""The recommender under audit, by whichever way the spec supplies it."""

import contextlib
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.frames import Tabulator
from auditor.graph.graph import Graph
from auditor.graph.repeats import as_the_model_reads
from auditor.graph.source import NodeTable, Source
from auditor.models.kinds.command import Command, request_for
from auditor.models.kinds.output_table import rows_to_nodes
from auditor.models.kinds.process import Process
from auditor.tables.column import as_written
from auditor.tables.table import Table, read_table, table_of
from auditor.tasks.lists import lightgcn
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.ranking import Embeddings, Listed, Ranker
from auditor.tasks.lists.recorded_lists import read_lists

LEAST_LISTED = 20
MOST_TIED = 0.01  # of the slots, which ties and rounding may give to another item
MOST_TEST_LINKS = 0.95  # of the listed pairs; no model ranks so well


@dataclass(frozen=True, eq=False)
class Recommender:
    """`trained` is the built-in model, if it is that. `code_files` are the team's that were run."""

    access: str
    design: str
    ranker: Ranker
    trained: lightgcn.LightGCN | None = None
    notes: list[str] = field(default_factory=list)
    code_files: list[Path] = field(default_factory=list)
    parameter_rows: set[int] = field(default_factory=set)
    keeps_repeats: bool = False
    reproduced: int = 0  # the slots of the owner's recorded lists that it filled alike


def built_in(model: lightgcn.LightGCN, catalogue: Catalogue) -> Recommender:
    return Recommender("trained", str(model), model.embeddings(catalogue), model)


def supplied(data: ListData) -> Recommender | None:
    """The team's own recommender, or None if the spec has none. Its code must be trusted."""
    given = data.spec.model.filled(*WAYS) if data.request.module is None else ["factory"]
    if not given:
        return None
    found = WAYS[given[0]](data)
    # `apply` gives the model every link, so its lists are then not the recorded ones.
    is_checked = data.spec.model.recommendations and not data.request.as_audited
    if found.access == "supplied" and is_checked:
        found = replace(found, reproduced=_reproduced(found.ranker, data))
    if isinstance(found.ranker, Listed):
        _refuse_test_pairs(found.ranker, data, f"model.{given[0]}")
    return found


def _reproduced(ranker: Ranker, data: ListData) -> int:
    """Returns how many recorded slots the model fills alike. Refuses it unless nearly all are."""
    recorded = _recorded_lists(data).ranker
    assert isinstance(recorded, Listed)
    users = np.unique(recorded.user)
    had = data.catalogue.had(data.validation_links)[users]
    ours, theirs = (
        each.shortlists(users, had, data.k, data.catalogue).lists(data.k)
        for each in (ranker, recorded)
    )
    filled = theirs != NONE
    differ = filled & (theirs[:, :, None] != ours[:, None]).all(axis=2)
    if differ.sum() > MOST_TIED * filled.sum():
        raise InputError(
            f"The model does not reproduce model.recommendations: {differ.sum():,} of"
            f" {filled.sum():,} listed items are not in its lists. Check the weights, the order of"
            " the tables' rows, and which links data.split gives it."
        )
    return int(filled.sum() - differ.sum())


def _refuse_test_pairs(listed: Listed, data: ListData, key: str) -> None:
    """Scores for the test pairs alone would put every one of them at the head of its list."""
    if len(listed.user) < LEAST_LISTED:
        return
    pairs = (listed.user, listed.item)
    candidates = ~np.asarray(data.catalogue.had(data.validation_links)[pairs])
    hits = int(np.asarray(data.test[pairs]).sum())
    if hits >= max(MOST_TEST_LINKS * candidates.sum(), LEAST_LISTED):
        raise InputError(
            f"{key}: {hits:,} of the {candidates.sum():,} listed pairs that a user does not already"
            " have are test links. These look like scores for the test pairs alone, which would"
            " give every user a perfect list. Give each user's top items from the whole catalogue."
        )


def _recorded_lists(data: ListData) -> Recommender:
    table = table_of(data.request, str(data.spec.model.recommendations)).with_header()
    ranker = read_lists(table, data.catalogue, "model.recommendations")
    return Recommender("recorded", "recorded lists, without the model", ranker)


def _recorded_embeddings(data: ListData) -> Recommender:
    catalogue = data.catalogue
    files = data.spec.model.embeddings
    sides = {nodes.type: nodes for nodes in (catalogue.users, catalogue.items)}
    if set(files) != set(sides):
        raise InputError(f"model.embeddings needs a table for each of: {', '.join(sides)}.")
    tables = {name: table_of(data.request, files[name]).with_header() for name in sides}
    order = tables[catalogue.users.type].names
    vectors = {name: _vectors(tables[name], nodes, order) for name, nodes in sides.items()}
    ranker = checked(vectors[catalogue.users.type], vectors[catalogue.items.type])
    notes = []
    if missing := int(np.isnan(ranker.items[:, 0]).sum()):
        notes.append(f"Items with no embedding, which are in no list: {missing:,}.")
    return Recommender("recorded", "recorded embeddings, without the model", ranker, notes=notes)


def _vectors(table: Table, nodes: NodeTable, order: list[str]) -> np.ndarray:
    """Columns that all bear names from `order` are taken in that order."""
    table = table.spelled_like([nodes.id_column, "node"])
    rows = rows_to_nodes(table, nodes.ids, nodes.id_column, "model.embeddings")
    names = [name for name in table.names if name not in (nodes.id_column, "node")]
    if set(names) <= set(order):
        names.sort(key=order.index)
    if not names or not len(rows):
        raise InputError(f"model.embeddings: {table.file} holds no numbers.")
    values = as_written([table.column(name, "model.embeddings") for name in names])[0]
    vectors = np.full((nodes.size, values.shape[1]), np.nan, dtype=np.float32)
    vectors[rows] = values
    return vectors


def checked(users: np.ndarray, items: np.ndarray) -> Embeddings:
    """Embeddings whose two sides can be multiplied."""
    if users.shape[1] != items.shape[1]:
        raise InputError(
            f"The users' embeddings have {users.shape[1]} numbers each, and the items'"
            f" {items.shape[1]}."
        )
    return Embeddings(users, items)


def _module(data: ListData) -> Recommender:
    from auditor.tasks.lists.module import module_embeddings  # this imports torch

    made = module_embeddings(data)
    return Recommender(
        "supplied",
        f"the owner’s {made.name} module",
        checked(made.users, made.items),
        code_files=made.files,
        parameter_rows=made.parameter_rows,
        keeps_repeats=made.source.keeps_repeats,
    )


def _command(data: ListData) -> Recommender:
    """It is asked with the training links, and answers with recorded lists."""
    request = data.request
    spec = request.spec
    process = Process(spec.model.command, request.folder, spec.model.timeout)
    with contextlib.closing(process):

        def ranked(source: Source) -> np.ndarray:
            users = np.arange(data.catalogue.users.size)
            answer = _asked(process, data, source)
            had = data.catalogue.had()
            return answer.shortlists(users, had, data.k, data.catalogue).lists(data.k)

        source = as_the_model_reads(data.source, spec.data.repeated_links, ranked)
        ranker = _asked(process, data, source)
    command = Command(request)
    return Recommender(
        "supplied",
        command.design,
        ranker,
        code_files=command.code_files(),
        keeps_repeats=source.keeps_repeats,
    )


def _asked(process: Process, data: ListData, source: Source) -> Listed:
    spec = data.spec.data
    graph = Graph(source.ids, source.links, np.empty((len(source.ids), 0)), [])
    frames = Tabulator(source, graph, spec).frames(graph.keeping(data.trains_in(source)))
    for link, frame in frames.edges.items():
        split = [name for name in frame if name.casefold() == str(spec.split).casefold()]
        frames.edges[link] = frame.drop(columns=split)
    # Validation links will be struck from the lists, so the command is asked for that many more.
    length = data.k + int(np.diff(data.validation_links.indptr).max(initial=0))
    with tempfile.TemporaryDirectory(prefix="audit-") as folder:
        out = Path(folder, "out.parquet")
        process.ask(request_for(frames, Path(folder)) | {"out": str(out), "length": length})
        try:
            return read_lists(read_table(out), data.catalogue, "out")
        except InputError as error:
            raise process.failure(f"gave an answer that cannot be used. {error}") from None


WAYS = {
    "factory": _module,
    "command": _command,
    "recommendations": _recorded_lists,
    "embeddings": _recorded_embeddings,
}
