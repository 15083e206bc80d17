"""What `run`, `check` and `apply` do for a recommender."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from auditor import list_pipeline
from auditor.commands.apply_checks import check_data, check_model
from auditor.commands.run import Options
from auditor.errors import InputError, suggestion
from auditor.folder import lists
from auditor.folder.input_signature import InputSignature
from auditor.folder.provenance import Statements, with_ids_in_text
from auditor.folder.tables import as_text
from auditor.graph.graph import NONE
from auditor.graph.memory import GIB
from auditor.graph.reading import cache_folder
from auditor.remedies import rerank
from auditor.results.audit import Audit
from auditor.results.lists import ListResults
from auditor.results.remedies import NO_REMEDY
from auditor.runtime import resources
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Runner
from auditor.spec.data import GroupSpec
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion
from auditor.tasks.recommendation.lightgcn import with_width
from auditor.tasks.recommendation.submitted import Recommender, built_in, supplied
from auditor.tasks.recommendation.task import Recommending, criteria_of


def _task(request: Request, *objects: Any, held_out: bool = True) -> Recommending:
    if any(each is not None for each in objects):
        raise InputError("A recommender is audited from files, not from `data` or `model`.")
    for name in request.spec.remedies.tried or ():
        if name != rerank.NAME:
            raise InputError(f"remedies.try: a recommender's one remedy is rerank, not {name!r}.")
    task = Recommending.of(request, held_out=held_out)
    resources.check_memory(_memory_needed(task), request.max_memory)
    return task


def _memory_needed(task: Recommending) -> float:
    catalogue = task.catalogue
    places = task.k * (len(catalogue.item_groupings[0].names) + 1)
    width = with_width(task.spec.model).hidden
    return resources.estimate_for_lists(task.source.links, catalogue.users.size * places, width)


def audit(
    request: Request, runner: Runner, options: Options, data: Any, module: Any
) -> tuple[Audit, Callable[[Path], None]]:
    """The results, and what writes their evidence."""
    with runner.stage("Reading the data"):
        statements = Statements.of(request)
        task = _task(request, data, module)
    if options.cache:
        runner.cache = Cache(cache_folder() / "stages")
    results, evidence = list_pipeline.audit(task, statements, runner)
    return with_ids_in_text(results, task.source), evidence.write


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
    lines += [f"Criteria: {criteria}", f"Model: {model}"]
    lines.append(f"Memory: about {_memory_needed(task) / GIB:.1f} GiB")
    return [*lines, *(f"Note: {note}" for note in task.notes)]


def apply(
    folder: Path,
    results: ListResults,
    signature: InputSignature,
    request: Request,
    remedy: str,
    data: Any,
    module: Any,
) -> dict[str, np.ndarray]:
    """A row for each slot of each user's list. Every link in the data is one that the user has."""
    if remedy not in (known := (rerank.NAME, NO_REMEDY)):
        raise InputError(
            f"This audit did not try the remedy {remedy!r}. {suggestion(remedy, known)}"
        )
    saved = lists.read_bonuses(folder) if remedy == rerank.NAME else None
    group = saved.group if saved else GroupSpec(by=["degree"])
    audited: dict[str, Any] = {"of": results.scope.item_type, "quantile": None, "threshold": 0}
    if saved:  # new data has other quantiles
        audited["threshold"] = results.item_groupings[0].threshold
    k = results.scope.k
    keys = {
        "groups": [group.model_copy(update=audited)],
        "criteria": [Criterion(metric="ndcg_ratio", k=k)],
    }
    request = replace(request, spec=request.spec.model_copy(update=keys))
    task = _task(request, data, module, held_out=False)
    catalogue = task.catalogue
    check_data(task.source, signature, request)
    model = _audited_model(folder, results, task)
    users = np.arange(catalogue.users.size)
    shortlists = model.ranker.shortlists(users, catalogue.had(), k, catalogue)
    if signature.scores and not model.trained:
        signature.scores.check_numbers(shortlists.top_scores(k), "The score", strictly=True)
    grouping = catalogue.item_groupings[0]
    bonuses = saved.of_groups(grouping.names) if saved else np.zeros(len(grouping.names))
    recommended = shortlists.lists(k, bonuses)
    submitted = shortlists.lists(k)
    row, place = np.nonzero(submitted != NONE)
    items = as_text(catalogue.items.ids)
    groups = as_text([*(name if saved else "" for name in grouping.names), ""])
    return {
        "node": as_text(catalogue.users.ids)[row],
        "submitted": items[submitted[row, place]],
        "recommended": items[recommended[row, place]],
        "rank": place + 1,
        "group": groups[grouping.codes[recommended[row, place]]],
    }


def _audited_model(folder: Path, results: ListResults, task: Recommending) -> Recommender:
    model = supplied(task)
    if model is None:
        return built_in(lists.read_baseline(folder, task.catalogue), task.catalogue)
    if results.model.access == "trained":
        raise InputError(
            "This audit was of a LightGCN that it trained, and its remedy is for that model. Leave"
            " `model` out of the spec, or audit your own model first."
        )
    if model.access == results.model.access == "supplied":
        check_model(task.request, results, model.code_files)
    return model
