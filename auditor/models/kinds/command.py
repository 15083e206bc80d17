"""A model in another process, which scores the user's own tables on request."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError, ModelError
from auditor.graph.frames import Frames, Tabulator
from auditor.graph.graph import Graph, KnownLabels
from auditor.graph.repeats import as_the_model_reads
from auditor.graph.source import Source
from auditor.models.kinds.output_table import Read, read_outputs, rows_to_nodes
from auditor.models.kinds.process import CommandFailed, Process
from auditor.models.kinds.recorded import check_reproduced, recorded_beside, reproducing
from auditor.models.kinds.unread_decisions import check_unread_decisions
from auditor.models.model import DecisionRule, Outputs
from auditor.models.probe import Probe, frames_of, synthetic_tables
from auditor.models.scale import Scale
from auditor.models.submitted import ModelKind, Submitted, spread_note
from auditor.population.classes import classes_of
from auditor.spec.loader import Request
from auditor.spec.model import ModelSpec
from auditor.spec.schema import Spec
from auditor.tables.table import read_table
from auditor.work import Work

REPEATS = 5
MOST_FAILURES = 6  # each costs a restart, and perhaps the whole timeout
NO_GRADIENTS = "this needs the model’s gradients, and a command gives only its outputs"


class OverBudget(ModelError):
    """The command has been called as often as the spec allows."""


@dataclass(eq=False)
class Server:
    """`started` gives the running command. `scale` is that of its first answer."""

    started: Callable[[], Process]
    tabulator: Tabulator
    spec: ModelSpec
    classes: list[str]
    rule: DecisionRule
    scale: Scale | None = None
    calls: int = 0
    failures: int = 0
    audited_spec: Spec | None = None  # if a verdict follows, so that no decisions may go unread

    def answer(self, graph: Graph) -> Read:
        """The outputs for every node. Those that are not scored get even odds."""
        if self.calls >= self.spec.calls:
            raise OverBudget(
                f"model.command has been called {self.calls:,} times, which is all that"
                " model.calls allows."
            )
        self.calls += 1
        if self.calls == 1:  # the findings need this answer, and no other
            return self._answer(graph)
        if self.failures < MOST_FAILURES:
            with contextlib.suppress(CommandFailed):  # its log is not quoted, as a report would be
                return self._answer(graph)
            self.failures += 1
        raise ModelError("The command fails on a request other than the audited graph.")

    def reply(self, frames: Frames) -> tuple[np.ndarray, Read]:
        """The scored row that each row of the command's answer is about, and that answer."""
        process = self.started()
        with tempfile.TemporaryDirectory(prefix="audit-") as name:
            out = Path(name, "out.parquet")
            process.ask(request_for(frames, Path(name)) | {"out": str(out)})
            if not out.exists():
                raise process.failure("printed `done`, but wrote nothing to `out`.")
            try:
                return self._read(out, frames)
            except InputError as error:
                raise process.failure(f"gave an answer that cannot be used. {error}") from None

    def _answer(self, graph: Graph) -> Read:
        nodes, read = self.reply(self.tabulator.frames(graph))
        self.scale = read.scale
        nodes = np.flatnonzero(graph.links.node_type == graph.links.schema.scored)[nodes]
        decisions = np.zeros(graph.links.size, dtype=np.int64)
        decisions[nodes] = read.outputs.decisions
        probabilities = None
        if read.outputs.probabilities is not None:
            probabilities = np.full((len(decisions), len(self.classes)), 1 / len(self.classes))
            probabilities[nodes] = read.outputs.probabilities
        return replace(read, outputs=Outputs(decisions, probabilities))

    def _read(self, file: Path, frames: Frames) -> tuple[np.ndarray, Read]:
        table = read_table(file)
        if table.saved_index is not None and table.saved_index.name not in table.names:
            table = replace(table, saved_index=None)
        ids = frames.scored_ids.astype(str).astype(object)
        nodes = rows_to_nodes(table, ids, frames.id_column, "out")
        if len(nodes) < len(ids):
            absent = np.delete(ids, nodes)
            raise InputError(f"It has no row for {len(absent):,} nodes, such as {absent[0]!r}.")
        read = read_outputs(table, self.spec, self.classes, self.rule, self.scale, key="out")
        read.column.refuse(read.outputs.decisions == NONE, "is blank.")
        if self.audited_spec and self.calls == 1 and len(self.classes) > 1:
            check_unread_decisions(table, self.audited_spec, self.classes, read.outputs.decisions)
        return nodes, read


def request_for(frames: Frames, folder: Path) -> dict[str, Any]:
    """Writes the tables into the folder, and returns the keys of a request that name them."""

    def written(kind: str, tables: dict[str, pd.DataFrame]) -> str | dict[str, str]:
        files = {name: str(folder / f"{kind}-{at}.parquet") for at, name in enumerate(tables)}
        for name, file in files.items():
            tables[name].to_parquet(file, index=False)
        return files.get("", files)

    return {"nodes": written("nodes", frames.nodes), "edges": written("edges", frames.edges)}


@dataclass(frozen=True, eq=False)
class Served:
    """A Model whose every call counts against a budget. `behaviour` stands for it in cache keys."""

    server: Server = field(compare=False)
    behaviour: list[Any]

    metered = True

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        logits = self.server.rule.logits(self.server.answer(graph).outputs)
        return logits if nodes is None else logits[nodes]


@dataclass(eq=False)
class Command(ModelKind):
    """The caller has checked that the command is trusted. It starts on first use."""

    process: Process | None = None

    runs_code = True

    @classmethod
    def of(cls, request: Request) -> Self | None:
        return cls(request) if request.spec.model.command else None

    @property
    def design(self) -> str:
        return f"the owner’s command, {Path(self.request.spec.model.command[0]).name}"

    def code_files(self) -> list[Path]:
        """Its arguments that are files beside the spec."""
        relative = (
            each for each in self.request.spec.model.command if not Path(each).is_absolute()
        )
        return [file.resolve() for each in relative if (file := self.request.file_named(each))]

    def close(self) -> None:
        if self.process:
            self.process.close()
        self.process = None

    def _started(self) -> Process:
        spec = self.request.spec.model
        if not (self.process and self.process.running):
            self.process = Process(spec.command, self.request.folder, spec.timeout)
        return self.process

    def _server(self, source: Source, graph: Graph, classes: list[str]) -> Server:
        spec = self.request.spec
        tabulator = Tabulator(source, graph.real or graph, spec.data)
        return Server(self._started, tabulator, spec.model, classes, self.rule(classes), self.scale)

    def probe(
        self, source: Source, graph: Graph, classes: list[str], earlier: Probe | None = None
    ) -> Probe | None:
        server = self._server(source, graph, classes)
        nodes, edges = (
            (earlier.nodes, earlier.edges) if earlier else synthetic_tables(server.tabulator)
        )
        id_column = server.tabulator.id_columns[source.links.schema.scored]
        try:
            rows, read = server.reply(frames_of(nodes, edges, source.scored.type, id_column))
        except CommandFailed:
            return None
        outputs = read.outputs
        answers = outputs.decisions if outputs.probabilities is None else outputs.probabilities
        return Probe(answers=answers[np.argsort(rows)].ravel().tolist(), nodes=nodes, edges=edges)

    def for_trials(self, source: Source) -> tuple[Graph, Callable[[Graph], np.ndarray]]:
        graph = Graph(source.ids, source.links, np.empty((len(source.ids), 0)), [])
        server = self._server(source, graph, classes_of(source, self.request.spec)[1])

        def logits(on: Graph) -> np.ndarray:
            if (outputs := server.answer(on).outputs).probabilities is None:
                raise InputError(
                    "The command gives no scores, which would show how far it looks. Give"
                    " model.fanout a -1 for each of its hops."
                )
            return server.rule.logits(outputs)

        return graph, logits

    def oriented(self, source: Source) -> Source:
        spec = self.request.spec
        classes = classes_of(source, spec)[1]
        graph = Graph(source.ids, source.links, np.empty((len(source.ids), 0)), [])

        def scores_on(reading: Source) -> np.ndarray:
            outputs = self._server(reading, graph, classes).answer(graph).outputs
            decided = np.eye(len(classes))[outputs.decisions]
            return decided if outputs.probabilities is None else outputs.probabilities

        reproduces = reproducing(spec.model, source, classes, self.rule(classes))
        return as_the_model_reads(source, spec.data.repeated_links, scores_on, reproduces)

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        spec = self.request.spec.model
        server = self._server(source, graph, known.classes)
        server.audited_spec = self.request.spec if self.request.checks_decisions else None
        read = server.answer(graph)
        notes = list(read.notes)
        try:
            repeats = [] if self.audited else _repeats(server, graph, read.outputs)
        except ModelError:
            repeats = []
            notes.append(
                "The command failed when asked again, so it was not checked for randomness."
            )
        if repeats:
            notes.append(spread_note(read.outputs, repeats, graph.scored))
        reproduced = recorded = None
        if source.recorded is not None:
            recorded = recorded_beside(self.request, source, known, server.rule, read.scale)
            reproduced = check_reproduced(read.outputs, recorded, source.ids, repeats)
        model = None
        if not (limitation := _why_outputs_only(read, graph.scored)):
            notes.append(f"The command could be asked to score at most {spec.calls:,} graphs.")
            code = [file.read_bytes().hex() for file in self.code_files() if file.suffix == ".py"]
            model = Served(server, [spec, code, read.outputs.scores])
        return Submitted(
            "supplied",
            self.design,
            read.rule,
            read.outputs,
            model,
            notes=notes,
            limitation=limitation or NO_GRADIENTS,
            scale=read.scale,
            call_budget=spec.calls - server.calls,
            repeats=repeats,
            reproduced=reproduced,
            recorded=recorded,
        )


def _repeats(server: Server, graph: Graph, first: Outputs) -> list[Outputs]:
    """The outputs of further calls, if the command is random."""
    second = server.answer(graph).outputs
    if _same(first, second):
        return []
    return [second, *(server.answer(graph).outputs for _ in range(REPEATS - 1))]


def _same(first: Outputs, second: Outputs) -> bool:
    if first.probabilities is None or second.probabilities is None:
        return bool((first.decisions == second.decisions).all())
    return bool(np.abs(first.probabilities - second.probabilities).max() < 1e-5)


def _why_outputs_only(read: Read, scored: int) -> str | None:
    """Remedies and explanations work on scores, so the decisions must follow from those."""
    if read.outputs.probabilities is None:
        return "this needs the model’s scores, and the command gives only decisions"
    if (read.rule.decide(read.outputs.probabilities) != read.outputs.decisions)[:scored].any():
        return "the command’s decisions do not follow from its scores; model.cutoff can say how"
    return None
