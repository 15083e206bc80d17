"""What follows a classifier's findings. Each analysis returns fields of `Results`."""

from typing import Any

from auditor.audits.kind import Audited
from auditor.audits.nodes.outcomes.front import alternatives
from auditor.audits.nodes.outcomes.mask import mitigation
from auditor.audits.nodes.outcomes.recommendation import recommendation
from auditor.audits.nodes.seeds import with_other_seeds
from auditor.causes.sections import find_reasons
from auditor.explanations.sections import explain
from auditor.remedies.choice import Attempt
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.remedies.nodes.retraining import Retraining


def remedies(audited: Audited) -> dict[str, Any]:
    """What the mask, the retrained models and each remedy's best candidate do."""
    held_out = audited.held_out
    mask = audited.search.attempts[EdgeMask.name]
    retraining = audited.search.attempts[Retraining.name]
    found: dict[str, Any] = {"mitigation": mask, "alternatives": retraining}
    masked = None
    with audited.runner.stage("Measuring the gaps"):
        if isinstance(mask, Attempt):
            found["mitigation"] = mitigation(mask, held_out.linked)
            masked = mask.best.system.outputs
        if isinstance(retraining, Attempt):
            found["alternatives"] = alternatives(retraining, masked, held_out)
        return found | {"recommendation": recommendation(audited)}


def other_seeds(audited: Audited) -> dict[str, Any]:
    sensitivity = audited.fields["sensitivity"]
    return {"sensitivity": with_other_seeds(sensitivity, audited.task, audited.runner)}


def explanations(audited: Audited) -> dict[str, Any]:
    """What the mask changed."""
    at = audited.fields["leading"]
    mask = audited.search.attempts[EdgeMask.name]
    explained = explain(
        audited.task.spec.explanations,
        audited.development.linked.submitted,
        mask.best.system if isinstance(mask, Attempt) else mask,
        audited.held_out.linked,
        at,
        audited.fields["findings"][at],
        audited.runner,
    )
    return vars(explained)


def causes(audited: Audited) -> dict[str, Any]:
    """Why the gap exists."""
    at = audited.fields["leading"]
    cases = audited.held_out.linked
    finding = audited.fields["findings"][at]
    reasons = find_reasons(audited.development.linked, cases, cases.requirements[at], finding)
    return vars(reasons) | {"remarks": audited.fields["remarks"] | reasons.remarks}
