"""What `check`, `apply`, `explain` and `trend` do for a recommender."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from auditor.audits.apply_checks import check_data, check_model, checked_groups
from auditor.audits.kind import Shipped, Understood
from auditor.audits.lists.evidence import baseline_on, read_baseline
from auditor.audits.naming import position_of
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.folder.saved_remedies import read_candidate, read_state
from auditor.folder.tables import as_text
from auditor.remedies.lists.rerank import REMEDIES, Bonuses
from auditor.results.findings import Estimate, Finding
from auditor.results.lists import ListResults, RepresentativeUser
from auditor.results.periods import PeriodProfile, Trend
from auditor.runtime import resources
from auditor.spec.data import GroupSpec
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion
from auditor.statistics.trend import changes_in
from auditor.tasks.lists.data import ListData, criteria_of
from auditor.tasks.lists.explaining import one_user, tracer_for
from auditor.tasks.lists.lightgcn import LightGCN
from auditor.tasks.lists.submitted import WAYS, supplied
from auditor.tasks.lists.system import ListSystem
from auditor.tasks.lists.task import ListTask, ranked
from auditor.work import Work


def memory_needed(task: ListTask) -> float:
    """The audit's estimated peak, in bytes."""
    data = task.data
    places = data.catalogue.users.size * data.k * (len(data.catalogue.item_groupings[0].names) + 1)
    return resources.estimate_for_lists(data.source.links, places, data.spec.model.hidden)


def summary(task: ListTask, trust_code: bool) -> Understood:
    """What was understood, in lines. Trains nothing."""
    data = task.data
    catalogue = data.catalogue
    model = "a LightGCN will be trained"
    if data.spec.model.filled("factory", "command") and not trust_code:
        model = "not run; add --trust-code to check it too"
    elif own := supplied(data):
        alike = [f"It reproduced {own.reproduced:,} recorded items."] * bool(own.reproduced)
        model = " ".join([f"{own.design}.", *alike, *own.notes])
    lines = [
        f"Data: {data.source.description}",
        f"Lists of {data.k}: {catalogue.users.size:,} users, {catalogue.items.size:,} items",
        "Links: " + ", ".join(f"{count:,} {name}" for name, count in data.split.items()),
    ]
    for side, groupings in (
        ("Users", catalogue.user_groupings),
        ("Items", catalogue.item_groupings),
    ):
        for each in groupings:
            sizes = (f"{name} {(each.codes == at).sum():,}" for at, name in enumerate(each.names))
            lines.append(f"{side} by {' and '.join(each.by)}: {', '.join(sizes)}")
    criteria = ", ".join(f"{each.metric} at {each.limit:g}" for each in criteria_of(data.spec))
    lines += [f"Criteria: {criteria}", f"Model: {model}"]
    return Understood([*lines, *(f"Note: {note}" for note in data.notes)])


def lists(shipped: Shipped[ListResults, ListSystem], request: Request) -> dict[str, np.ndarray]:
    """A row for each slot of each user's list. Every link in the data is one that the user has."""
    results = shipped.results
    saved = shipped.candidate if isinstance(shipped.candidate, Bonuses) else None
    group = saved.group if saved else GroupSpec(by=["degree"])
    threshold = results.item_groupings[0].threshold if saved else 0  # new data has other quantiles
    audited = {"of": results.scope.item_type, "quantile": None, "threshold": threshold}
    k = results.scope.k
    request = request.changed(
        groups=[group.model_copy(update=audited)], criteria=[Criterion(metric="ndcg_ratio", k=k)]
    )
    data = ListData.of(request, to_audit=False)
    catalogue = data.catalogue
    check_data(data.source, shipped.signature, request)
    checked_groups(data.source, request.spec.groups, shipped.signature, results)
    own_model = request.module is not None or request.spec.model.filled(*WAYS)
    if own_model and results.model.access == "trained":
        raise InputError(
            "This audit was of a LightGCN that it trained, and its remedy is for that model. Leave"
            " `model` out of the spec, or audit your own model first."
        )
    trained = None if own_model else baseline_on(shipped.once(read_baseline), catalogue)
    task = ListTask(data, trained)
    resources.check_memory(memory_needed(task), request.max_memory)
    system = task.submit(Work())
    if system.model.access == results.model.access == "supplied":
        check_model(request, results, task.code_files())
    if shipped.signature.scores and own_model:
        scores = system.shortlists(data.held_out).top_scores(k)
        shipped.signature.scores.check_numbers(scores, "The score", strictly=True)
    submitted = system.lists(data.held_out)
    recommended = saved.apply(system).lists(data.held_out) if saved else submitted
    row, place = np.nonzero(submitted != NONE)
    items = as_text(catalogue.items.ids)
    grouping = catalogue.item_groupings[0]
    groups = as_text([*(name if saved else "" for name in grouping.names), ""])
    return {
        "node": as_text(catalogue.users.ids)[row],
        "submitted": items[submitted[row, place]],
        "recommended": items[recommended[row, place]],
        "rank": place + 1,
        "group": groups[grouping.codes[recommended[row, place]]],
    }


def explain_user(
    folder: Path, results: ListResults, request: Request, name: str
) -> RepresentativeUser:
    """One user's list, the same under the remedy, and the paths behind its first item."""
    data = ListData.of(request)
    catalogue = data.catalogue
    row = position_of(name, catalogue.user_ids, catalogue.users.ids, folder, results)
    trained = None
    if results.model.access == "trained":
        state = read_state(folder / "evidence/model.pt")
        trained = LightGCN(state["embedding.weight"], len(state["alpha"]) - 1)
    system = ListTask(data, trained).submit(Work())
    remedy = read_candidate(folder, REMEDIES, results.recommendation.remedy)
    recommended = ranked(data, remedy.apply(system)) if remedy else None
    tracer = tracer_for(trained, catalogue, data.spec.explanations)
    return one_user(row, catalogue, ranked(data, system), recommended, tracer)


def over_time(audits: Mapping[str, tuple[Path, ListResults, int]]) -> tuple[Trend, list[Finding]]:
    """The findings as they were signed. The gap that is followed is one less the ratio."""
    findings = [results.findings[at] for _, results, at in audits.values()]
    profiles = []
    for (period, (_, results, _)), finding in zip(audits.items(), findings, strict=True):
        gap = None
        if finding.value is not None and finding.interval:
            low, high = finding.interval
            gap = Estimate(value=1 - finding.value, interval=(1 - high, 1 - low))
        profiles.append(PeriodProfile(period=period, cases=results.scope.measured, gap=gap))
    return changes_in(profiles, 1), findings
