"""The paper's mask, and the link rule, for amounts: errors take the place of classes."""

from dataclasses import replace

import numpy as np

from auditor.measures.amounts import ERROR, ERROR_SIZE
from auditor.models.failures import unless_model_fails
from auditor.remedies.amounts.mask_target import AmountTarget
from auditor.remedies.amounts.remedy import AmountRemedy
from auditor.remedies.amounts.rescoring import blended
from auditor.remedies.judge import Trial
from auditor.remedies.nodes.edge_mask import EdgeMask, at_random
from auditor.remedies.nodes.link_rule import LinkRule
from auditor.results.record import Skipped
from auditor.statistics.covariates import Covariates
from auditor.tasks.amounts.system import standardised
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

BANDS = 5


def _contrasts(requirement: Requirement, nodes: np.ndarray) -> np.ndarray:
    """(nodes, groups): the weights that give each group's mean, like for like."""
    groups = requirement.grouping.codes[nodes]
    members = (groups[:, None] == np.unique(groups)).astype(float)
    if factors := requirement.factors:
        allowed = Covariates.of_factors(factors.values[nodes], factors.numeric, np.ones(len(nodes)))
        members = allowed.unexplained(members) + members.mean(axis=0)
    return members @ np.linalg.pinv(members.T @ members)


def amount_target(requirement: Requirement, development: Development) -> AmountTarget | Skipped:
    """What removing links should achieve, with estimates in place of the true amounts.

    It evens out errors whatever the criterion. A value for each link could close a gap in the
    amounts themselves by pushing any people's about, and would be scored on just that.
    """
    from auditor.remedies.amounts import mask_objective  # noqa: F401  (it imports torch)

    system = development.submitted
    if not system.graph.links.removable.any():
        return Skipped(reason="the graph has no links to remove")
    if isinstance(blend := blended(system, development), Skipped):
        return blend
    nodes = np.flatnonzero(requirement.grouping.codes[: system.graph.scored] >= 0)
    groups = requirement.grouping.codes[nodes]
    if len(np.unique(groups)) < 2:
        return Skipped(reason="there are too few cases in each group to fit it to")
    estimates = blend.standardised(system)[nodes]
    offset, one = standardised(system, np.array([[0.0], [1.0]]))
    return AmountTarget(
        nodes=nodes,
        estimates=estimates,
        groups=groups,
        bands=np.searchsorted(np.quantile(estimates, np.arange(1, BANDS) / BANDS), estimates),
        contrasts=_contrasts(requirement, nodes),
        kind=ERROR_SIZE if ERROR_SIZE in requirement.measure.kinds else ERROR,
        slope=one - offset,
        offset=offset,
    )


class AmountMask(AmountRemedy, EdgeMask):
    def target(self, requirement: Requirement, development: Development) -> AmountTarget | Skipped:
        return amount_target(requirement, development)

    def rated(self, trial: Trial[System], development: Development) -> Trial[System]:
        """The mask explains whatever is recommended, so it answers to the primary criterion."""
        return replace(
            trial,
            merit=np.nan_to_num(-trial.widening[0][:1]),  # an undefined gap shows no gain
            objection=trial.over_budget,
            settles=False,
            is_safe=False,
        )

    def control(self, applied: System, development: Development) -> System | None:
        submitted = development.submitted
        links = submitted.graph.links
        keep = at_random(links, links.removable, applied.links_removed, development.seed)
        found = unless_model_fails(submitted.keeping, keep)
        return None if isinstance(found, Skipped) else found


class AmountLinkRule(AmountRemedy, LinkRule):
    def target(self, requirement: Requirement, development: Development) -> AmountTarget | Skipped:
        return amount_target(requirement, development)

    def rated(self, trial: Trial[System], development: Development) -> Trial[System]:
        return trial
