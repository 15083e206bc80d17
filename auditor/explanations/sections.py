"""The parts of the results that explain: representatives, their paths, and individual cases."""

from dataclasses import dataclass

from auditor.models.failures import unless_model_fails
from auditor.results.explanations import (
    TURNED_OFF,
    Comparator,
    Counterfactual,
    PathExplanation,
    Shift,
)
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.spec.schema import ExplanationSpec
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.work import Work


@dataclass(frozen=True, eq=False)
class Explained:
    """Fields of `Results`. `remarks` says why a list is empty or cut short."""

    shift: Shift | Skipped
    paths: list[PathExplanation]
    counterfactuals: list[Counterfactual]
    comparators: list[Comparator]
    remarks: dict[str, str]


def explain(
    spec: ExplanationSpec,
    system: System,
    masked: System | Skipped,
    held_out: HeldOut,
    leading: int,
    finding: Finding,
    work: Work,
) -> Explained:
    """What the mask changed, and some decisions in the group that the leading finding names."""
    unavailable = TURNED_OFF if not spec.enabled else None
    if system.model.predictor is None:
        unavailable = unavailable or Skipped(reason=system.model.limitation)
    model = system.model.differentiable
    if not system.graph.links.count or (model is not None and not model.depth):
        unavailable = unavailable or Skipped(reason="the model reads no links")
    if unavailable:
        skipped = masked if isinstance(masked, Skipped) else unavailable
        remarks = {
            "paths": skipped.reason,
            "counterfactuals": unavailable.reason,
            "comparators": unavailable.reason,
        }
        return Explained(skipped, [], [], [], remarks)
    from auditor.explanations.explainer import Explainer  # this imports torch

    explainer = Explainer(spec, system, held_out, work)
    with work.stage("Choosing representatives"):
        chosen = explainer.representatives(masked)
    remarks = {}
    paths: list[PathExplanation] = []
    with work.stage("Tracing paths"):
        traced = unless_model_fails(explainer.representative_paths, masked, chosen)
    if isinstance(traced, Skipped):
        remarks["paths"] = traced.reason
    else:
        paths, remarks = traced
    with work.stage("Explaining individual cases"):
        cases = unless_model_fails(explainer.adverse_cases, held_out.requirements[leading], finding)
    shift = chosen if isinstance(chosen, Skipped) else chosen.shift
    if isinstance(cases, Skipped):
        return Explained(
            shift,
            paths,
            [],
            [],
            remarks | dict.fromkeys(("counterfactuals", "comparators"), cases.reason),
        )
    return Explained(shift, paths, cases.counterfactuals, cases.comparators, remarks)
