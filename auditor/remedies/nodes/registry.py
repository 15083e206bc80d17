"""Every remedy for a model that scores nodes, the simplest first."""

from auditor.remedies.nodes.cutoffs import GroupCutoffs, OneCutoff
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.remedies.nodes.link_rule import LinkRule
from auditor.remedies.nodes.retraining import Retraining
from auditor.remedies.remedy import Remedy

REMEDIES: dict[str, Remedy] = {
    remedy.name: remedy
    for remedy in (OneCutoff(), GroupCutoffs(), LinkRule(), EdgeMask(), Retraining())
}
