"""What would change a refused case's decision, and how many in each group have such a way."""

import numpy as np

from auditor.causes.flip_search import MOST_EDITS, MOST_LINKS, Case, Changes, FlipSearch
from auditor.codes import NONE
from auditor.errors import InputError, suggestion
from auditor.graph.graph import Graph
from auditor.results.causes import Edit, Flip, Flips, WaysOut
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.statistics import intervals
from auditor.tasks.nodes.columns import Feature, own_features
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

CASES_PER_GROUP = 40
MOST_GROUPS = 6
MOST_CHECKS = 3


def actionable(graph: Graph, spec: Spec) -> list[Feature]:
    """The features that the spec lets a person change. An attribute is never among them."""
    features = own_features(graph)
    found = []
    for name in dict.fromkeys(spec.explanations.actionable):
        own = [each for each in features if each.column.casefold() == name.casefold()]
        if any(name.casefold() == by.casefold() for group in spec.groups for by in group.by):
            raise InputError(
                f"explanations.actionable: {name!r} defines the groups, so it is never changed."
            )
        if not own:
            choices = suggestion(name, (each.column for each in features))
            raise InputError(
                f"explanations.actionable: the model has no feature {name!r}. {choices}"
            )
        if own[0].is_flag:
            raise InputError(
                f"explanations.actionable: {name!r} holds categories, and only numbers are changed."
            )
        found.append(own[0])
    return found


def flips(
    spec: Spec, system: System, held_out: HeldOut, requirement: Requirement, finding: Finding
) -> Flips | Skipped:
    """For random refused cases. Where no outcome is favourable, for wrongly decided ones."""
    count = spec.explanations.flips
    if not spec.explanations.enabled or not count:
        return Skipped(reason="the spec turns these explanations off")
    if system.model.predictor is None:
        return Skipped(reason=system.model.limitation)
    if system.model.repeats:
        return Skipped(reason="the model is random, so no change can be shown to flip it")
    graph = system.graph
    if graph.links.schema.anchors and not spec.explanations.actionable:
        return Skipped(reason="a scored link has no links of its own, and no feature is actionable")
    everyone = np.arange(graph.scored)
    search = FlipSearch(
        system, {each: np.unique(each.values(graph, everyone)) for each in actionable(graph, spec)}
    )
    worse = requirement.disadvantaged(finding)
    by_group = _refused(search, held_out, requirement, worse, max(count, CASES_PER_GROUP))
    if not by_group[worse]:
        return Skipped(
            reason=f"no {system.test_case} in the worse-served group had an adverse decision"
        )
    search.search([case for cases in by_group.values() for case in cases])
    names = requirement.grouping.names
    shown = {
        case: _checked(search, case, ways, names[worse])
        for case, ways in search.smaller(by_group[worse][:count]).items()
    }
    groups = []
    for code, cases in by_group.items():
        lengths = [
            len(shown[case].edits) if case in shown else len(case.ways[0]) if case.ways else 0
            for case in cases
        ]
        found = [length for length in lengths if length]
        mean = float(np.mean(found)) if found else None
        groups.append(
            WaysOut(
                group=names[code],
                found=intervals.rate(len(found), len(cases), f"no {system.test_case} was refused"),
                mean_length=mean,
            )
        )
    notes = [
        "Only a case’s own links and features are changed.",
        "The flips that are listed were each checked alone. The groups’ counts are from random"
        " refused cases that were changed together, so they are approximate.",
    ]
    if any(
        graph.links.degree[case.node] > MOST_LINKS for cases in by_group.values() for case in cases
    ):
        notes.append(f"At most {MOST_LINKS} of a case’s links were considered.")
    if not search.seen:
        notes.append(
            "No feature was changed, as the spec lists none under explanations.actionable."
        )
    return Flips(cases=list(shown.values()), groups=groups, most_edits=MOST_EDITS, notes=notes)


def _refused(
    search: FlipSearch, held_out: HeldOut, requirement: Requirement, worse: int, count: int
) -> dict[int, list[Case]]:
    cases = held_out.remedy_cases
    cases = cases.subset(np.random.default_rng(held_out.seed).permutation(len(cases)))
    wanted = cases.labels if cases.favourable is None else np.full(len(cases), cases.favourable)
    refused = (wanted != NONE) & (search.system.outputs.decisions[cases.nodes] != wanted)
    groups = requirement.grouping.codes[cases.nodes]
    largest = np.argsort(-np.bincount(groups[groups != NONE]), kind="stable").tolist()
    return {
        code: [
            search.case(int(cases.nodes[at]), int(wanted[at]))
            for at in np.flatnonzero(refused & (groups == code))[:count]
        ]
        for code in list(dict.fromkeys([worse, *largest]))[:MOST_GROUPS]
    }


def _checked(search: FlipSearch, case: Case, ways: list[Changes], group: str) -> Flip:
    """The first of its ways that flips the real model with nothing else changed."""
    system = search.system
    ids = system.graph.ids
    flip = Flip(
        node=ids[case.node],
        group=group,
        wanted=system.classes[case.wanted],
        score_before=system.outputs.scores[case.node, case.wanted],
        score_after=None,
        edits=[],
    )
    for changes in ways[:MOST_CHECKS]:
        outputs = system.model.rule.outputs(search.logits({case: changes}))
        if outputs.decisions[0] == case.wanted:
            edits = [
                Edit(
                    kind="set_feature",
                    feature=each.feature.name,
                    was=search.value(each.feature, case.node),
                    value=each.value,
                )
                if each.feature
                else Edit(kind="remove_link", other=ids[each.other])
                for each in changes
            ]
            return flip.model_copy(
                update={"edits": edits, "score_after": float(outputs.scores[0, case.wanted])}
            )
    return flip
