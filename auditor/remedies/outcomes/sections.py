"""The parts of the results that are about remedies."""

from dataclasses import dataclass

from auditor.models.model import Outputs
from auditor.remedies.choice import Attempt
from auditor.remedies.outcomes.front import alternative, alternatives
from auditor.remedies.outcomes.mask import mitigation
from auditor.remedies.outcomes.recommendation import recommendation
from auditor.remedies.search import Search
from auditor.results.findings import Finding
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.record import Skipped, Subject
from auditor.results.remedies import Recommendation
from auditor.tasks.classification.held_out import HeldOut
from auditor.tasks.classification.system import System


@dataclass(frozen=True, eq=False)
class Remedied:
    """Fields of `Results`."""

    mitigation: Mitigation | Skipped
    alternatives: Alternatives | Skipped
    recommendation: Recommendation


def masked(search: Search) -> System | Skipped:
    """The submitted model under the paper's mask."""
    return search.mask.best.system if isinstance(search.mask, Attempt) else search.mask


def changed_outputs(search: Search) -> dict[Subject, Outputs]:
    """The outputs of each subject other than the submitted model, where there is one."""
    changed: dict[Subject, Outputs] = {}
    if isinstance(search.mask, Attempt):
        changed["mitigated"] = search.mask.best.system.outputs_in_whole
    if isinstance(search.retraining, Attempt) and (best := alternative(search.retraining)):
        changed["alternative"] = best.system.outputs
    if search.choice.attempt:
        changed["recommended"] = search.choice.attempt.applied.outputs
    return changed


def measure_remedies(
    search: Search, leading: int, held_out: HeldOut, for_mask: HeldOut, findings: list[Finding]
) -> Remedied:
    """What the mask, the retrained models and each remedy's best candidate do.

    `for_mask` differs from `held_out` only on a large graph, where it is a sample.
    """
    mask = search.mask
    retraining = search.retraining
    mitigated = mask.best.system.outputs if isinstance(mask, Attempt) else None
    return Remedied(
        mitigation(mask, for_mask) if isinstance(mask, Attempt) else mask,
        alternatives(retraining, mitigated, held_out)
        if isinstance(retraining, Attempt)
        else retraining,
        recommendation(search, held_out.requirements[leading], held_out, findings),
    )
