"""Every remedy for a model that scores nodes, the simplest first."""

from auditor.remedies.nodes.chains import Chain, Chained
from auditor.remedies.nodes.cutoffs import Cutoffs, GroupCutoffs, OneCutoff
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.remedies.nodes.link_rule import LinkRule, Scored
from auditor.remedies.nodes.other_models import LinearOption, WithoutLinks
from auditor.remedies.nodes.refitted_mask import RefittedMask
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.nodes.rescoring import Rescored, Rescoring
from auditor.remedies.nodes.retraining import Retraining
from auditor.remedies.nodes.without_feature import WithoutFeature

REMEDIES: dict[str, NodeRemedy] = {
    remedy.name: remedy
    for remedy in (
        OneCutoff(),
        WithoutFeature(),
        GroupCutoffs(),
        Rescoring(),
        LinkRule(),
        Chained(
            "rescoring_and_cutoffs",
            "Trust each {case}’s own record more, with cut-offs by group",
            Rescoring(),
            GroupCutoffs(),
            Chain[Rescored, Cutoffs],
            most_classes=2,
        ),
        Chained(
            "link_rule_and_rescoring",
            "Hide some {links}, and trust each {case}’s own record more",
            LinkRule(),
            Rescoring(),
            Chain[Scored, Rescored],
        ),
        RefittedMask(),
        EdgeMask(),
        WithoutLinks(),
        LinearOption(),
        Retraining(),
    )
}
