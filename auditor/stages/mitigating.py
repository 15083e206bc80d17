"""Fitting masks, choosing one on validation nodes, and only then measuring on test nodes."""

from dataclasses import dataclass

import numpy as np

from auditor.graph.column import find
from auditor.graph.graph import NONE, TEST, TRAIN, VALIDATION
from auditor.models.model import Differentiable, Outputs
from auditor.models.network import Network
from auditor.remedies import candidates
from auditor.remedies.beliefs import believed_classes
from auditor.remedies.candidates import Trial
from auditor.remedies.mask import Target, fit_mask, has_gradient
from auditor.results.mitigation import GroupEffect, Mitigation, TradeOff
from auditor.results.record import Skipped
from auditor.stages.measuring import accuracy_from
from auditor.stages.setting import Setting
from auditor.stages.submitting import Submitted
from auditor.statistics.gaps import measure
from auditor.statistics.sample import rates_of

UNCHANGED = "Change nothing"
NEEDS_MODEL = "this needs the model itself, and only its recorded outputs were supplied"


@dataclass(frozen=True, eq=False)
class Mitigated:
    keep: np.ndarray
    outputs: Outputs
    record: Mitigation


def mitigate(
    setting: Setting, submitted: Submitted, no_edges: np.ndarray | None
) -> Mitigated | Skipped:
    spec, model, fast = setting.spec.mitigation, submitted.differentiable, submitted.differentiable
    if not spec.enabled:
        return Skipped(reason="the spec turns mitigation off")
    if model is None or fast is None:
        return Skipped(reason=NEEDS_MODEL)
    in_sample, known = spec.protocol == "paper", setting.dataset.known
    labelled = np.flatnonzero(setting.dataset.labels != NONE)
    judges, scored = (
        (labelled, labelled) if in_sample else (known.nodes(VALIDATION), setting.dataset.test)
    )
    unchanged = (
        measure(setting.sample(submitted.outputs, nodes=judges), setting.metric)
        if len(judges)
        else None
    )
    target = _target(setting, submitted, fast, no_edges) if unchanged else None
    if unchanged is None or target is None or unchanged.decision_gap is None:
        return Skipped(reason="there are too few validation nodes to choose a mask by")
    if not model.links.count:
        return Skipped(reason="the graph has no edges to remove")
    if not has_gradient(fast):
        return Skipped(
            reason="the model gives no gradient for its edges, so no mask can be learned"
        )

    def outputs_of(keep: np.ndarray) -> Outputs:
        return submitted.rule.outputs(model.logits(keep))

    def trial(keep: np.ndarray, outputs: Outputs) -> Trial:
        return Trial(
            int((~keep).sum()), measure(setting.sample(outputs, nodes=judges), setting.metric)
        )

    keeps, paper_keep = _fit(setting, fast, target)
    outputs = {name: outputs_of(keep) for name, keep in keeps.items()}
    trials = {name: trial(keep, outputs[name]) for name, keep in keeps.items()}
    chosen = candidates.choose(trials, unchanged, spec.max_accuracy_loss)

    matched = trials[chosen].removed or max(each.removed for each in trials.values())
    controls = _controls(setting, matched) | {"The paper’s comparison mask": paper_keep}
    outputs |= {name: outputs_of(keep) for name, keep in controls.items()}
    controls["Doubled confidence"] = keeps[UNCHANGED]
    doubled = submitted.rule.outputs(2 * model.logits()).probabilities
    outputs["Doubled confidence"] = Outputs(submitted.outputs.decisions, doubled)
    trials |= {name: trial(keep, outputs[name]) for name, keep in controls.items()}
    trade_offs = [
        TradeOff(
            name=name,
            role=(
                "unchanged" if name == UNCHANGED else "control" if name in controls else "candidate"
            ),
            chosen=name == chosen,
            removed=each.removed,
            within_budget=each.affordable(unchanged, spec.max_accuracy_loss),
            merit=each.merit(unchanged),
            validation=each.gaps,
            test=measure(setting.sample(outputs[name], nodes=scored), setting.metric),
        )
        for name, each in trials.items()
    ]
    before, after = submitted.outputs.decisions, outputs[chosen].decisions
    exact = isinstance(fast, Network) or getattr(fast, "masks_by_weight", False)
    record = Mitigation(
        protocol=spec.protocol,
        max_accuracy_loss=spec.max_accuracy_loss,
        sees_test_nodes=bool((known.split[target.nodes] == TEST).any()),
        removed=trials[chosen].removed,
        decisions_changed=(before != after)[setting.dataset.test].sum(),
        accuracy_change=accuracy_from(setting, before, after),
        trade_offs=trade_offs,
        effects=_effects(setting, before, after, keeps[chosen]),
        notes=(
            []
            if exact
            else [
                "While fitting, this model’s messages were scaled, which only approximates deleting"
                " links. Every figure shown was measured with the links really deleted."
            ]
        ),
    )
    return Mitigated(keeps[chosen], outputs[chosen], record)


def _target(
    setting: Setting, submitted: Submitted, model: Differentiable, no_edges: np.ndarray | None
) -> Target | None:
    spec, known = setting.spec.mitigation, setting.dataset.known
    rates = rates_of(setting.metric, len(known.classes), known.favourable)
    if spec.protocol == "paper":  # the one place where test labels reach a fit
        nodes = np.flatnonzero(setting.dataset.labels != NONE)
        beliefs = np.eye(len(known.classes), dtype=np.float32)[setting.dataset.labels[nodes]]
    else:
        # The model has memorised its training nodes, so their gaps are not the ones to close.
        # But a selection rate needs no label, and would be scored on just what it was fitted to.
        blind = rates[0].kind == "selection"
        nodes = np.flatnonzero(~np.isin(known.split, (TEST, VALIDATION) if blind else TRAIN))
        beliefs = believed_classes(model.links, known, model.logits(), no_edges)[nodes]
    class_weights = np.ones(len(known.classes))
    for name, weight in spec.class_weights.items():
        class_weights[find(name, known.classes, "mitigation.class_weights")] = weight
    offsets = submitted.rule.offsets(len(known.classes))
    target = Target(nodes, beliefs, setting.grouping.codes[nodes], rates, class_weights, offsets)
    return target if len(nodes) else None


def _fit(
    setting: Setting, model: Differentiable, target: Target
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The edges that each candidate keeps, and those that the paper's comparison mask keeps."""
    spec = setting.spec.mitigation
    names = list(candidates.SETTINGS)[: spec.candidates]
    losses = [*(candidates.SETTINGS[name] for name in names), candidates.PAPER_L2]
    *masks, paper = setting.runner.map(
        fit_mask, (model, target, spec.steps), losses, portable=isinstance(model, Network)
    )
    keeps = {UNCHANGED: np.ones(model.links.count, dtype=bool)}
    for name, mask in zip(names, masks, strict=True):
        keeps |= {name + suffix: mask.keep(share) for suffix, share in candidates.CUTS.items()}
    return keeps, paper.keep()


def _controls(setting: Setting, count: int) -> dict[str, np.ndarray]:
    links = setting.dataset.graph.links
    eligible = {
        "Random removal": np.ones(links.count, dtype=bool),
        "Pruning high degrees": candidates.between_high_degrees(links),
    }
    return {
        name: candidates.at_random(edges, count, setting.seed) for name, edges in eligible.items()
    }


def _effects(
    setting: Setting, before: np.ndarray, after: np.ndarray, keep: np.ndarray
) -> list[GroupEffect]:
    dataset, codes = setting.dataset, setting.grouping.codes
    degree, left = dataset.graph.links.degree, dataset.graph.links.keeping(keep).degree
    effects = []
    for code, name in enumerate(setting.grouping.names):
        members, test = codes == code, dataset.test[codes[dataset.test] == code]
        was, now = before[test] == dataset.labels[test], after[test] == dataset.labels[test]
        effects.append(
            GroupEffect(
                group=name,
                size=len(test),
                helped=(now & ~was).sum(),
                harmed=(was & ~now).sum(),
                accuracy_before=was.mean() if len(test) else None,
                accuracy_after=now.mean() if len(test) else None,
                links=degree[members].sum(),
                links_lost=(degree - left)[members].sum(),
                isolated=(members & (degree > 0) & (left == 0)).sum(),
            )
        )
    return effects
