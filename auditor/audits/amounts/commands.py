"""Opening an audit of amounts, and what `check`, `apply` and `explain` do for it."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from auditor.audits.kind import Shipped, Understood
from auditor.audits.naming import position_of
from auditor.audits.nodes.applying import groups_read, new_batch
from auditor.audits.nodes.explaining import audited_kind, kept_links
from auditor.audits.nodes.opening import Check, opened_source
from auditor.audits.nodes.summary import lines_of, on_recorded
from auditor.folder.tables import as_text
from auditor.models.kinds.registry import kind_of
from auditor.models.submitted import ModelKind
from auditor.results.amounts import AmountExplanation, AmountPaths, AmountResults, ErrorShift
from auditor.results.record import Skipped
from auditor.spec.loader import Request
from auditor.tasks.amounts.system import AmountSystem, amounts_of, in_units
from auditor.tasks.amounts.task import AmountTask, as_one_output
from auditor.tasks.amounts.usefulness import amount_model
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask
from auditor.work import Work


@contextlib.contextmanager
def _opened(
    kind: ModelKind, favourable: str | None, run_code: bool, check: Check | None = None
) -> Iterator[AmountTask]:
    with opened_source(kind, run_code, check) as (kind, source):
        yield replace(AmountTask.of(source, kind, kind.request.spec.seed), favourable=favourable)


def amount_task(
    request: Request, run_code: bool = True, check: Check | None = None
) -> contextlib.AbstractContextManager[NodeTask]:
    """The spec's data, read and split. Whatever the model starts is stopped afterwards."""
    return _opened(kind_of(as_one_output(request)), request.spec.data.favourable, run_code, check)


def summary(task: NodeTask, trust_code: bool) -> Understood:
    assert isinstance(task, AmountTask)

    def described(system: System) -> str:
        model = amount_model(system.model, task.held_out(system, Work()).cases)
        error = "" if model.error is None else f" Its errors are {model.error:,.4g} on average."
        opening = f"{model.design}. Its mean amount is {model.mean:,.4g}.{error}"
        return " ".join([opening, *on_recorded(system), *model.notes])

    return lines_of(task, trust_code, described, task.favourable)


def check_amounts(shipped: Shipped[AmountResults, System], system: System) -> None:
    """Refuses amounts that are in another unit than the audited ones."""
    if shipped.signature.scores:
        given = system.outputs.scores[: system.graph.scored, 0]
        shipped.signature.scores.check_numbers(given, "The amount")


def amounts(shipped: Shipped[AmountResults, System], request: Request) -> dict[str, np.ndarray]:
    """A row for each scored node: its amounts, and the group that the remedy read."""
    with new_batch(shipped, as_one_output(request)) as read:
        submitted = in_units(read.model, shipped.signature.scale)
        system = AmountSystem(
            submitted,
            read.graph,
            read.training_graph,
            read.classes,
            read.groupings,
            submitted.outputs,
        )
        check_amounts(shipped, system)
        changed = shipped.candidate.apply(system) if shipped.candidate else system
    rows = {
        "node": as_text(system.graph.ids),
        "submitted": amounts_of(system),
        "recommended": amounts_of(changed),
        "group": groups_read(system),
    }
    return {name: values[: system.graph.scored] for name, values in rows.items()}


def explain_node(
    folder: Path, results: AmountResults, request: Request, name: str
) -> AmountExplanation:
    """One node's amount, and the paths by which the mask moves it."""
    from auditor.explanations.amounts import amount_paths  # this imports torch

    kind = audited_kind(folder, results, as_one_output(request))
    with _opened(kind, results.model.favourable, run_code=True) as task:
        graph = task.dataset.graph
        node = position_of(name, graph.ids[: graph.scored], task.source.ids, folder, results)
        system = task.submit(Work())
        key = results.findings[results.leading].grouping
        grouping = next(each for each in task.dataset.groupings if each.key == key)
        paths: AmountPaths | Skipped
        if isinstance(results.shift, ErrorShift):
            masked = system.keeping(kept_links(folder, graph))
            (paths,) = amount_paths(
                request.spec.explanations, system, masked, np.array([node]), grouping
            )
        else:
            paths = results.shift
    truth = task.source.labels.amounts
    amount, label = (
        None if np.isnan(each) else each
        for each in (amounts_of(system)[node], np.nan if truth is None else truth[node])
    )
    return AmountExplanation(
        node=graph.ids[node], group=grouping.name_of(node), amount=amount, label=label, paths=paths
    )
