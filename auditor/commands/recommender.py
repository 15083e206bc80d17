"""What `run`, `check` and `apply` do for a recommender."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from auditor import list_pipeline
from auditor.errors import InputError, suggestion
from auditor.folder import lists
from auditor.folder.provenance import Statements
from auditor.folder.tables import as_text
from auditor.graph.graph import NONE
from auditor.remedies import rerank
from auditor.results.audit import Audit
from auditor.results.lists import ListResults
from auditor.results.remedies import NO_REMEDY
from auditor.runtime.runner import Runner
from auditor.spec.loader import Request
from auditor.tasks.recommendation.submitted import built_in, supplied
from auditor.tasks.recommendation.task import Recommending, criteria_of


def _task(request: Request, *objects: Any, held_out: bool = True) -> Recommending:
    if any(each is not None for each in objects):
        raise InputError("A recommender is audited from files, not from `data` or `model`.")
    for name in request.spec.remedies.tried or ():
        if name != rerank.NAME:
            raise InputError(f"remedies.try: a recommender's one remedy is rerank, not {name!r}.")
    return Recommending.of(request, held_out=held_out)


def audit(
    request: Request, runner: Runner, _: Any, data: Any, module: Any
) -> tuple[Audit, Callable[[Path], None]]:
    """The results, and what writes their evidence."""
    with runner.stage("Reading the data"):
        statements = Statements.of(request)
        task = _task(request, data, module)
    results, evidence = list_pipeline.audit(task, statements, runner)
    return results, evidence.write


def check(request: Request, trust_code: bool) -> list[str]:
    """What was understood, in lines. Trains nothing."""
    Statements.of(request)
    task = _task(request)
    catalogue = task.catalogue
    model = "a LightGCN will be trained"
    if request.spec.model.given("factory", "command") and not trust_code:
        model = "not run; add --trust-code to check it too"
    elif own := supplied(task):
        model = " ".join([f"{own.design}.", *own.notes])
    lines = [
        f"Data: {task.source.description}",
        f"Lists of {task.k}: {catalogue.users.size:,} users, {catalogue.items.size:,} items",
        "Links: " + ", ".join(f"{count:,} {name}" for name, count in task.split.items()),
    ]
    for side, groupings in (
        ("Users", catalogue.user_groupings),
        ("Items", catalogue.item_groupings),
    ):
        for each in groupings:
            sizes = (f"{name} {(each.codes == at).sum():,}" for at, name in enumerate(each.names))
            lines.append(f"{side} by {' and '.join(each.by)}: {', '.join(sizes)}")
    criteria = ", ".join(f"{each.metric} at {each.limit:g}" for each in criteria_of(task.spec))
    return [*lines, f"Criteria: {criteria}", f"Model: {model}", *(f"Note: {n}" for n in task.notes)]


def apply(
    folder: Path, results: ListResults, request: Request, remedy: str, data: Any, module: Any
) -> dict[str, np.ndarray]:
    """A row for each slot of each user's list. Every link in the data is one that the user has."""
    if remedy not in (known := (rerank.NAME, NO_REMEDY)):
        raise InputError(
            f"This audit did not try the remedy {remedy!r}. {suggestion(remedy, known)}"
        )
    saved = lists.read_bonuses(folder) if remedy == rerank.NAME else None
    if saved:
        group = saved.group.model_copy(update={"of": results.scope.item_type})
        request = replace(request, spec=request.spec.model_copy(update={"groups": [group]}))
    task = _task(request, data, module, held_out=False)
    catalogue = task.catalogue
    model = supplied(task) or built_in(lists.read_baseline(folder, catalogue), catalogue)
    k = results.scope.k
    users = np.arange(catalogue.users.size)
    shortlists = model.ranker.shortlists(users, catalogue.had(), k, catalogue)
    bonuses = [saved.bonuses.get(n, 0) if saved else 0 for n in catalogue.item_groupings[0].names]
    submitted = shortlists.lists(k)
    row, place = np.nonzero(submitted != NONE)
    items = as_text(catalogue.items.ids)
    return {
        "node": as_text(catalogue.users.ids)[row],
        "submitted": items[submitted[row, place]],
        "recommended": items[shortlists.lists(k, np.array(bonuses))[row, place]],
        "rank": place + 1,
    }
