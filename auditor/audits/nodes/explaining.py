"""`audit explain`: one more node of a finished audit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.audits.naming import position_of
from auditor.audits.nodes.opening import task_of
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.folder import saved_remedies
from auditor.folder.tables import read_csv
from auditor.graph.graph import TEST, Graph, KnownLabels
from auditor.models.failures import unless_model_fails
from auditor.models.kinds.baseline import Baseline
from auditor.models.kinds.registry import kind_of
from auditor.models.submitted import ModelKind
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.results.audit import Audit, Results
from auditor.results.explanations import NodeExplanation, PathExplanation
from auditor.results.record import Skipped
from auditor.spec.loader import Request
from auditor.tasks.nodes.task import NodeTask
from auditor.work import Work


def explain_node(folder: Path, results: Results, request: Request, name: str) -> NodeExplanation:
    """The node's decision, the paths that the mask changed, its subgraphs and its comparator."""
    from auditor.explanations.cases import Cases  # these import torch
    from auditor.explanations.explainer import Explainer

    if results.scope.tallied:
        raise InputError("This long log was tallied, so its audit holds no single case to explain.")
    with task_of(audited_kind(folder, results, request)) as task:
        node = position_of(
            name,
            task.dataset.graph.ids[: task.dataset.graph.scored],
            task.source.ids,
            folder,
            results,
        )
        fold = next((each for each in task.other_folds if each.split[node] == TEST), None)
        task = _of_fold(task, fold)
        system = task.submit(Work())
        working_set = task.working_set(system, task.held_out(system, Work()), Work(), also=node)
        system = working_set.system
        held_out = working_set.held_out
        node = working_set.node(node)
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
                explainer.paths, system.keeping(kept_links(folder, system.graph)), np.array([node])
            )
        requirement = held_out.requirements[results.leading]
        cases: Cases | Skipped
        if system.model.predictor is None:
            cases = Skipped(reason=system.model.limitation)
        else:
            cases = unless_model_fails(explainer.cases, requirement, [node], [node])
    classes = results.scope.classes
    decision = system.outputs.decisions[node]
    scores = system.outputs.probabilities
    scale = system.model.scale
    scored = system.model.rule.score_class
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
    return NodeExplanation(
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


def _of_fold(task: NodeTask, fold: KnownLabels | None) -> NodeTask:
    """The task of one fold. Only the first fold's model is saved, so another's is trained again."""
    if fold is None:
        return replace(task, other_folds=[])
    dataset = replace(task.dataset, known=fold)
    return replace(task, kind=Baseline(task.kind.request), dataset=dataset, other_folds=[])


def audited_kind(folder: Path, results: Audit, request: Request) -> ModelKind:
    """A trained baseline is loaded, not trained again."""
    if results.access != "trained":
        return kind_of(request)
    from auditor.models.gnn.architectures import Design
    from auditor.models.gnn.training import Weights

    arrays = saved_remedies.read_state(folder / "evidence/model.pt")
    return Baseline(request, Weights(Design.of(request.spec.model), arrays, 0))


def kept_links(folder: Path, graph: Graph) -> np.ndarray:
    """The links that the mask keeps. Format 1 and a sample have only the removed links' ends."""
    if saved := saved_remedies.read_tensors(folder, EdgeMask.name):
        return saved["keep"]
    links = graph.links
    removed = read_csv(folder / "evidence/removed_edges.csv")
    if links.cases is not None:
        if "listed" not in removed:
            raise InputError("The audit hides which links its mask removed from the sample.")
        return ~np.isin(np.asarray(links.rows) + 1, removed["listed"].astype(int))
    ends = np.stack([pd.Index(graph.ids).get_indexer(removed[end]) for end in ("source", "target")])
    ends = ends if links.directed else np.sort(ends, axis=0)
    listed = links.as_listed()
    return ~np.isin(listed[0] * links.size + listed[1], ends[0] * links.size + ends[1])
