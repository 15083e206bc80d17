"""Every remedy that a spec can name, the simplest first."""

from auditor.errors import InputError, suggestion
from auditor.remedies.cutoffs import GroupCutoffs, OneCutoff
from auditor.remedies.edge_mask import EdgeMask
from auditor.remedies.link_rule import LinkRule
from auditor.remedies.remedy import Remedy
from auditor.remedies.retraining import Retraining
from auditor.spec.schema import Spec

REMEDIES: dict[str, Remedy] = {
    remedy.name: remedy
    for remedy in (OneCutoff(), GroupCutoffs(), LinkRule(), EdgeMask(), Retraining())
}


def eligible(spec: Spec) -> list[Remedy]:
    """The remedies that the recommendation chooses among."""
    named = spec.remedies.tried
    for name in named or ():
        if name not in REMEDIES:
            raise InputError(f"remedies.try: there is no {name!r}. {suggestion(name, REMEDIES)}")
    if not spec.remedies.enabled:
        return []
    return [
        remedy
        for remedy in REMEDIES.values()
        if (remedy.by_default(spec) if named is None else remedy.name in named)
    ]
