"""The registration of a model that puts each node in a class."""

from contextlib import AbstractContextManager
from functools import partial

from auditor.audits.kind import Shipped, TaskKind
from auditor.audits.nodes.analyses import complete
from auditor.audits.nodes.applying import check_scores, decisions, expected_decisions, load_model
from auditor.audits.nodes.challengers import challengers
from auditor.audits.nodes.evidence import write_evidence
from auditor.audits.nodes.explaining import explain_node
from auditor.audits.nodes.monitoring import Watch
from auditor.audits.nodes.old_formats import OldNodeFormats
from auditor.audits.nodes.opening import Check, memory_needed, task_of
from auditor.audits.nodes.over_time import over_time
from auditor.audits.nodes.recomputing import ClassEvidence
from auditor.audits.nodes.side_effects import with_side_effects
from auditor.audits.nodes.summary import summary
from auditor.errors import InputError
from auditor.models.kinds.registry import kind_of
from auditor.models.submitted import AuditedModel
from auditor.remedies.nodes.registry import REMEDIES
from auditor.results.audit import Results
from auditor.spec.loader import Request
from auditor.spec.schema import Spec
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask

NODE_KEYS = [
    *("data.scored", "data.label", "data.favourable", "data.cluster", "data.period"),
    *("data.row_weight", "criteria.given", "groups.through", "groups.links"),
    *("groups.probabilities", "groups.estimate"),
    *("model.predictions", "model.preprocess", "model.output_key", "challengers"),
    *("data.decided_at", "model.fanout", "remedies.accept"),
]
CLASS_KEYS = [
    *("criteria.positive", "model.score_class", "model.classes", "about.decisions"),
    *("folds", "seeds", "sample", "alternatives", "useful_if.auc", "useful_if.balanced_accuracy"),
    *("stakes", "mitigation.protocol", "mitigation.class_weights"),
    "explanations.actionable",
]


def with_node_defaults(spec: Spec) -> Spec:
    if spec.model.architecture == "lightgcn":
        raise InputError("lightgcn is for a recommender, which data.recommend names.")
    # A GCN reads its neighbours' degrees, which would make each neighbourhood a hop wider.
    plain = "sage" if spec.data.decided_at or spec.model.fanout else "gcn"
    model = spec.model.with_defaults(architecture="rgcn" if spec.data.scored else plain)
    if spec.data.scored_link and model.fanout:  # a baseline's last round is from the two ends
        model = model.with_defaults(layers=min(len(model.fanout) + 1, 3))
    return spec.with_sections(model=model, data=spec.data.with_ways_back())


def _log_task(
    request: Request, shipped: Shipped[Results, System], check: Check
) -> AbstractContextManager[NodeTask]:
    kind = kind_of(request.changed(sample=False))
    if shipped.results.access == "recorded":  # its scores are then read as the audit read them
        kind.audited = AuditedModel(shipped.signature.scale, None)
    return task_of(kind, check=check)


CLASSES = TaskKind(
    name="classification",
    noun="a classifier",
    results=Results,
    claims=lambda spec: True,
    output="classes",
    own_keys=[*NODE_KEYS, *CLASS_KEYS],
    with_defaults=with_node_defaults,
    shares_work=True,
    open=lambda request, run_code: task_of(kind_of(request), run_code),
    memory=memory_needed,
    remedies=REMEDIES,
    challengers=challengers,
    with_side_effects=with_side_effects,
    complete=complete,
    write_evidence=write_evidence,
    evidence=ClassEvidence,
    check=summary,
    load=load_model,
    apply=decisions,
    explain=explain_node,
    over_time=partial(over_time, ClassEvidence),
    monitor=Watch(
        _log_task,
        ClassEvidence,
        check_scores,
        expected_decisions,
    ),
    old_formats=OldNodeFormats(),
)
