"""The retrained models' front, and the certificates beside it."""

from dataclasses import replace

from auditor.audits.nodes.opening import NodeAttempt
from auditor.measures import MEASURES
from auditor.models.model import Outputs
from auditor.remedies.nodes.other_models import linear_models
from auditor.remedies.nodes.retraining import Front, Retraining, gains_enough
from auditor.results.mitigation import Alternatives, Certificate, FrontPoint
from auditor.statistics.gaps import criterion_value
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut

CERTIFIED = ("statistical_parity", "equal_opportunity", "equalized_odds")


def alternatives(
    retraining: NodeAttempt, masked: Outputs | None, held_out: HeldOut
) -> Alternatives:
    """Each model of the front in the primary criterion, beside the submitted and masked ones."""
    development = retraining.development
    front = retraining.proposal
    best = retraining.best
    assert isinstance(front, Front) and isinstance(retraining.remedy, Retraining)
    before = development.submitted.outputs
    chosen = best if retraining.remedy.has_findings(best, development) else None
    over_budget = chosen is None and best.objection is not None and gains_enough(best, development)
    points = {}
    for trial in retraining.trials:
        titles = {
            "most accurate": trial is retraining.trials[0],
            "the search’s choice": trial is chosen,
            "smallest gap": trial is retraining.trials[-1],
        }
        names = [title for title, held in titles.items() if held]
        points[trial] = _point(trial.system.outputs, development, held_out, names)
    start = _point(before, development, held_out, [])
    assert start is not None
    return Alternatives(
        design=front.design,
        objectives=front.objectives,
        notes=front.notes,
        budget=development.spec.alternatives.budget,
        tried=front.tried,
        max_accuracy_loss=retraining.remedy.budget(development.spec),
        certificates=_certificates(development, held_out),
        front=[point for point in points.values() if point],
        submitted=start,
        mitigated=masked and _point(masked, development, held_out, []),
        recommended=chosen and points[chosen],
        option=points[best] if over_budget else None,
        ruled_out_by=best.objection if over_budget else None,
        accuracy_change=chosen
        and held_out.remedy_cases.quality_change(before, chosen.system.outputs, held_out.seed),
    )


def _point(
    outputs: Outputs, development: Development, held_out: HeldOut, names: list[str]
) -> FrontPoint | None:
    primary = held_out.primary
    seen = development.validation.class_rows(outputs, primary)
    tested = held_out.remedy_cases.class_rows(outputs, primary)
    if (gap := criterion_value(seen, primary.measure)) is None:
        return None
    return FrontPoint(
        validation_accuracy=seen.accuracy,
        validation_gap=gap,
        accuracy=tested.accuracy,
        gap=criterion_value(tested, primary.measure),
        names=names,
    )


def _certificates(development: Development, held_out: HeldOut) -> list[Certificate]:
    """They are defined for two classes."""
    primary = replace(held_out.primary, strata=None)
    certificates = []
    for model in linear_models(development):
        sample = held_out.remedy_cases.class_rows(Outputs(model.decisions, None), primary)
        certificates.append(
            Certificate(
                criteria=model.criteria,
                residuals=model.residuals,
                forced_useless=model.forced_useless,
                accuracy=sample.accuracy,
                measured={name: criterion_value(sample, MEASURES[name]) for name in CERTIFIED},
            )
        )
    return certificates
