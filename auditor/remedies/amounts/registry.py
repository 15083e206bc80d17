"""Every remedy for a model that gives amounts, the simplest first."""

from auditor.remedies.amounts.correction import Correction
from auditor.remedies.amounts.links import AmountLinkRule, AmountMask
from auditor.remedies.amounts.rescoring import AmountRescoring
from auditor.remedies.remedy import Remedy

REMEDIES: dict[str, Remedy] = {
    remedy.name: remedy
    for remedy in (Correction(), AmountRescoring(), AmountLinkRule(), AmountMask())
}
