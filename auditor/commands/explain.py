"""`audit explain`: one more node of a finished audit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.commands.rerun import audited_request
from auditor.commands.run import task_of
from auditor.errors import InputError
from auditor.folder import shipping
from auditor.folder.digests import ALIASES
from auditor.folder.opening import open_as
from auditor.folder.tables import read_csv
from auditor.graph.graph import NONE, TEST, Graph, KnownLabels
from auditor.models.baseline import Baseline
from auditor.models.kinds import kind_of
from auditor.models.submitted import ModelKind
from auditor.remedies.edge_mask import EdgeMask
from auditor.report.aliases import private
from auditor.results.audit import Results
from auditor.results.explanations import NodeExplanation, PathExplanation
from auditor.results.record import Skipped
from auditor.spec.loader import Request
from auditor.tasks.classification.system import unless_model_fails
from auditor.tasks.classification.task import Classification
from auditor.work import Work


def explain_node(
    folder: Path, name: str, spec: Path | None, trust_code: bool
) -> tuple[Results, NodeExplanation]:
    """The node's decision, the paths that the mask changed, its subgraphs and its comparator."""
    from auditor.explanations.cases import Cases  # these import torch
    from auditor.explanations.explainer import Explainer

    results, manifest = open_as(folder, Results, "audit explain")
    request = audited_request(results, manifest, spec, trust_code)
    with task_of(_kind(folder, results, request)) as task:
        ids = task.dataset.graph.ids[: task.dataset.graph.scored]
        matches = np.flatnonzero((ids == name) | (task.source.ids[: len(ids)] == name))[:1]
        if not len(matches):
            matches = np.flatnonzero(ids == _behind_alias(folder, results, name))[:1]
        if not len(matches):
            raise InputError(f"There is no node {name!r} in this audit. Ids look like {ids[0]!r}.")
        node = int(matches[0])
        fold = next((each for each in task.other_folds if each.split[node] == TEST), None)
        task = _of_fold(task, fold)
        system = task.system(Work())
        focus = task.focus(system, task.held_out(system, Work()), Work(), also=node)
        system = focus.system
        held_out = focus.held_out
        node = focus.node(node)
        explainer = Explainer(request.spec.explanations, system, held_out, Work())
        paths: list[PathExplanation] | Skipped
        if isinstance(results.mitigation, Skipped):
            paths = results.mitigation
        elif fold:
            paths = Skipped(
                reason="the mask is for the first fold’s model, and another decided this case"
            )
        else:
            paths = unless_model_fails(
                explainer.paths, system.keeping(_kept(folder, system.graph)), np.array([node])
            )
        requirement = held_out.requirements[results.leading]
        cases: Cases | Skipped
        if system.submitted.model is None:
            cases = Skipped(reason=system.submitted.limitation)
        else:
            cases = unless_model_fails(explainer.cases, requirement, [node], [node])
    classes = results.scope.classes
    decision = system.outputs.decisions[node]
    scores = system.outputs.probabilities
    scale = system.submitted.scale
    scored = system.submitted.rule.score_class
    own_score = None
    if (
        scores is not None
        and decision != NONE
        and scored is not None
        and scale.kind != "probability"
    ):
        own_score = round(float(scale.to_score(scores[node, scored])), 6)
    unscored = scores is None or decision == NONE or not scale.is_probability
    label = held_out.labels[node]
    return results, NodeExplanation(
        node=system.graph.ids[node],
        group=requirement.grouping.name_of(node),
        decision=None if decision == NONE else classes[decision],
        score=own_score if unscored or scores is None else scores[node, decision],
        recorded_score=own_score,
        label=None if label == NONE else classes[label],
        paths=paths if isinstance(paths, Skipped) else paths[0],
        counterfactual=cases if isinstance(cases, Skipped) else cases.counterfactuals[0],
        comparator=cases if isinstance(cases, Skipped) else cases.comparators[0],
    )


def _behind_alias(folder: Path, results: Results, alias: str) -> str | None:
    """An older folder has no list, and its aliases are those that `audit render` gives."""
    if (folder / ALIASES).exists():
        rows = read_csv(folder / ALIASES)
        return dict(zip(rows["alias"], rows["node"], strict=True)).get(alias)
    return next((node for node, own in private(results)[1].items() if own == alias), None)


def _of_fold(task: Classification, fold: KnownLabels | None) -> Classification:
    """The task of one fold. Only the first fold's model is saved, so another's is trained again."""
    if fold is None:
        return replace(task, other_folds=[])
    dataset = replace(task.dataset, known=fold)
    return replace(task, kind=Baseline(task.kind.request), dataset=dataset, other_folds=[])


def _kind(folder: Path, results: Results, request: Request) -> ModelKind:
    """A trained baseline is loaded, not trained again."""
    if results.model.access != "trained":
        return kind_of(request)
    import torch

    from auditor.models.architectures import Design
    from auditor.models.training import Weights

    state = torch.load(folder / "evidence/model.pt", weights_only=True)
    arrays = {name: tensor.numpy() for name, tensor in state.items()}
    return Baseline(request, Weights(Design.of(request.spec.model), arrays, 0))


def _kept(folder: Path, graph: Graph) -> np.ndarray:
    """The links that the mask keeps. Format 1 and a sample have only the removed links' ends."""
    if EdgeMask.name in shipping.saved_remedies(folder):
        return shipping.read_candidate(folder, EdgeMask.name).tensors["keep"]
    links = graph.links
    removed = read_csv(folder / "evidence/removed_edges.csv")
    ends = np.stack([pd.Index(graph.ids).get_indexer(removed[end]) for end in ("source", "target")])
    ends = ends if links.directed else np.sort(ends, axis=0)
    listed = links.as_listed()
    return ~np.isin(listed[0] * links.size + listed[1], ends[0] * links.size + ends[1])
