"""The mask's trade-off table, with its controls."""

import numpy as np

from auditor.audits.nodes.opening import NodeAttempt
from auditor.audits.nodes.side_effects import group_effects, side_effects
from auditor.graph.graph import TEST, Links
from auditor.remedies.nodes.edge_mask import UNCHANGED, Removal, at_random, relative_cuts
from auditor.remedies.nodes.mask_loss import fitted_nodes
from auditor.results.mitigation import Mitigation, TradeOff
from auditor.statistics.gaps import summed_gaps
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System

APPROXIMATE = (
    "While fitting, this model’s messages were scaled, which only approximates deleting"
    " links. Every figure shown was measured with the links really deleted."
)


def mitigation(mask: NodeAttempt, held_out: HeldOut) -> Mitigation:
    """Every mask and control, on the nodes that chose among them and on held-out ones."""
    from auditor.models.gnn.network import Network  # this imports torch

    development = mask.development
    system = development.submitted
    spec = development.spec.mitigation
    primary = held_out.primary
    scored = development.validation if development.in_sample else held_out.remedy_cases
    unchanged = summed_gaps(
        development.validation.class_rows(system.outputs, primary), primary.measure
    )

    def row(name: str, changed: System, *, control: bool) -> TradeOff:
        seen = summed_gaps(
            development.validation.class_rows(changed.outputs, primary), primary.measure
        )
        lost = (unchanged.accuracy or 0) - (seen.accuracy or 0)
        return TradeOff(
            name=name,
            role="control" if control else "unchanged" if name == UNCHANGED else "candidate",
            chosen=changed is mask.best.system,
            removed=changed.links_removed,
            within_budget=lost <= spec.max_accuracy_loss + 1e-12,
            merit=sum(relative_cuts(changed, primary, development)),
            validation=seen,
            test=summed_gaps(scored.class_rows(changed.outputs, primary), primary.measure),
        )

    rows = [row(trial.candidate.name, trial.system, control=False) for trial in mask.trials]
    rows += [row(name, changed, control=True) for name, changed in _controls(mask).items()]
    after = mask.best.system
    model = system.model.differentiable
    exact = isinstance(model, Network) or getattr(model, "masks_by_weight", False)
    change = held_out.remedy_cases.quality_change(system.outputs, after.outputs, held_out.seed)
    assert change is not None and after.keep is not None
    return Mitigation(
        protocol=spec.protocol,
        max_accuracy_loss=spec.max_accuracy_loss,
        sees_test_nodes=bool(
            (development.known.split[fitted_nodes(primary, development)] == TEST).any()
        ),
        removed=after.links_removed,
        removed_by_type=_by_type(system.graph.links, after.keep),
        decisions_changed=(system.outputs.decisions != after.outputs.decisions)[
            held_out.remedy_cases.nodes
        ].sum(),
        accuracy_change=change,
        trade_offs=rows,
        effects=group_effects(system, after, primary, held_out),
        notes=[] if exact else [APPROXIMATE],
        harms=_harms(system, after, held_out) if system.graph.sampled else [],
    )


def _harms(before: System, after: System, held_out: HeldOut) -> list[str]:
    """Its side effects, with the submitted model measured on the same cases."""
    effects = side_effects(before, after, held_out.primary, held_out, 0)
    return [each.text for each in effects if each.severity != "none"]


def _controls(mask: NodeAttempt) -> dict[str, System]:
    """As many links removed at random, the paper's own loss, and a change of no decision."""
    development = mask.development
    system = development.submitted
    links = system.graph.links
    count = mask.best.system.links_removed or max(
        trial.system.links_removed for trial in mask.trials
    )
    degree = links.whole_degree
    dense = (degree > np.median(degree[: system.graph.sampled or links.cases]))[links.edges].all(
        axis=0
    )
    among = {"Random removal": links.removable, "Pruning high degrees": links.removable & dense}
    candidates = [
        Removal.of(name, links, at_random(links, edges, count, development.seed))
        for name, edges in among.items()
    ]
    controls = {each.name: each.apply(system) for each in [*candidates, *mask.proposal.controls]}
    doubled = system.scoring(2 * system.logits()).deciding(system.outputs.decisions)
    return controls | {"Doubled confidence": doubled}


def _by_type(links: Links, keep: np.ndarray) -> dict[str, tuple[int, int]]:
    if not links.schema.typed:
        return {}
    return {
        each.name: (links.distinct(~keep & own), links.distinct(own))
        for code, each in enumerate(links.schema.link_types)
        if code not in links.schema.anchors
        for own in [links.link_type == code]
    }
