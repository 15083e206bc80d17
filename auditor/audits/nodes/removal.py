"""Which removal of links the representatives and the paths explain."""

from auditor.audits.nodes.opening import NodeAudited
from auditor.remedies.nodes.link_rule import LinkRule
from auditor.remedies.nodes.refitted_mask import RefittedMask
from auditor.results.explanations import Shift
from auditor.tasks.nodes.system import System


def advised_removal(audited: NodeAudited) -> System | None:
    """Returns the advice if it only hides links. Otherwise the mask is explained.

    So it is on a sample, where the advice is measured on other cases, and by the paper's protocol.
    """
    search = audited.search
    if search.advice is None or audited.development.sampled or search.in_sample:
        return None
    return search.advice.applied if search.advised in (LinkRule.name, RefittedMask.name) else None


def of_the_advice(shift: Shift) -> Shift:
    return shift.model_copy(update={"subject": "recommended"})
