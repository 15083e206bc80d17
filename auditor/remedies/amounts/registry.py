"""Every remedy for a model that gives amounts, the simplest first."""

from auditor.remedies.amounts.correction import Correction
from auditor.remedies.amounts.links import AmountLinkRule, AmountMask
from auditor.remedies.amounts.rescoring import AmountRescoring
from auditor.remedies.amounts.without_feature import AmountWithoutFeature
from auditor.remedies.nodes.remedy import NodeRemedy

REMEDIES: dict[str, NodeRemedy] = {
    remedy.name: remedy
    for remedy in (
        AmountWithoutFeature(),
        Correction(),
        AmountRescoring(),
        AmountLinkRule(),
        AmountMask(),
    )
}
