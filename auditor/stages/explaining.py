"""Representatives, their paths, and individual cases."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from auditor.explanations.cases import Cases, explain_cases, pick_cases, runs_on_subgraphs
from auditor.explanations.paths import affordable, explain_paths
from auditor.explanations.representatives import Representatives, choose_representatives
from auditor.models.model import Differentiable, Outputs
from auditor.models.network import Network
from auditor.results.explanations import PathExplanation
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.stages.mitigating import NEEDS_MODEL, Mitigated
from auditor.stages.setting import Setting
from auditor.stages.submitting import Submitted

TURNED_OFF = "the spec turns these explanations off"
NODES_PER_TASK = 250


@dataclass(frozen=True)
class Paths:
    explanations: list[PathExplanation]
    remark: str | None = None


def represent(
    setting: Setting, submitted: Submitted, mitigated: Mitigated | Skipped
) -> Representatives | Skipped:
    spec = setting.spec.explanations
    if isinstance(mitigated, Skipped):
        return mitigated
    if not spec.enabled:
        return Skipped(reason=TURNED_OFF)
    if not (setting.grouping.codes[setting.dataset.test] >= 0).any():
        return Skipped(reason="no test node has a known group")
    return setting.runner.run(
        choose_representatives,
        setting.population,
        submitted.outputs,
        mitigated.outputs,
        spec.representatives,
    )


def explained_model(submitted: Submitted, keep: np.ndarray, after: Outputs) -> Differentiable:
    """The recognised network, if it matches the real model on this very mask too."""
    assert submitted.model is not None and submitted.differentiable is not None
    same = np.allclose(
        softmax(submitted.differentiable.logits(keep), axis=1), after.scores, rtol=0, atol=1e-4
    )
    return submitted.differentiable if same else submitted.model


def paths_of(
    setting: Setting,
    model: Differentiable,
    keep: np.ndarray,
    outputs: tuple[Outputs, Outputs],
    nodes: np.ndarray,
) -> list[PathExplanation]:
    shared = (model, keep, setting.population, outputs, setting.spec.explanations.paths or 5)
    size = NODES_PER_TASK if setting.runner.workers else len(nodes)
    tasks = [nodes[at : at + size] for at in range(0, len(nodes), size)]
    done = setting.runner.map(explain_paths, shared, tasks, portable=isinstance(model, Network))
    return [explanation for task in done for explanation in task]


def trace_paths(
    setting: Setting,
    submitted: Submitted,
    mitigated: Mitigated | Skipped,
    chosen: Representatives | Skipped,
) -> Paths:
    if isinstance(chosen, Skipped):
        return Paths([], chosen.reason)
    assert isinstance(mitigated, Mitigated)
    if not setting.spec.explanations.paths:
        return Paths([], TURNED_OFF)
    if mitigated.keep.all():
        return Paths([], "no link was removed, so no prediction moved")
    model, outputs = (
        explained_model(submitted, mitigated.keep, mitigated.outputs),
        (submitted.outputs, mitigated.outputs),
    )
    nodes = affordable(model, chosen.nodes, *outputs)
    capped = (
        f"only the {len(nodes):,} of {len(chosen.nodes):,} representatives whose scores moved most"
        " were traced"
    )
    return Paths(
        paths_of(setting, model, mitigated.keep, outputs, nodes),
        capped if len(nodes) < len(chosen.nodes) else None,
    )


def cases_of(
    setting: Setting,
    submitted: Submitted,
    for_counterfactuals: list[int],
    for_comparators: list[int],
) -> Cases | Skipped:
    if submitted.model is None or submitted.differentiable is None:
        return Skipped(reason=NEEDS_MODEL)
    if not isinstance(submitted.differentiable, Network) and not runs_on_subgraphs(
        submitted.differentiable
    ):
        return Skipped(
            reason="the model is tied to the whole graph, and cannot be run on part of it"
        )
    if not for_counterfactuals and not for_comparators:
        return Skipped(
            reason="no test node in the protected group had an adverse or wrong decision"
        )
    shared = (submitted.differentiable, submitted.rule, setting.population, submitted.outputs)
    return setting.runner.run(explain_cases, *shared, for_counterfactuals, for_comparators)


def individual_cases(setting: Setting, submitted: Submitted, primary: Finding) -> Cases | Skipped:
    """Where the spec names no protected group, the one that the primary finding shows worse off."""
    spec, grouping = setting.spec.explanations, setting.grouping
    if not spec.enabled or not spec.counterfactuals + spec.comparators:
        return Skipped(reason=TURNED_OFF)
    if submitted.model is None:
        return Skipped(reason=NEEDS_MODEL)
    protected = grouping.protected
    if protected is None:
        protected = grouping.names.index(primary.worst.low) if primary.worst else 0
    nodes = pick_cases(
        setting.population, submitted.outputs, submitted.differentiable.links.degree, protected
    ).tolist()
    return cases_of(setting, submitted, nodes[: spec.counterfactuals], nodes[: spec.comparators])
