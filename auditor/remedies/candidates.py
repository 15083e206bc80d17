"""The masks that are tried, the controls beside them, and the rule that chooses."""

from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import Links
from auditor.remedies.mask import LossWeights
from auditor.results.findings import Gaps

# In the order in which `mitigation.candidates` takes them.
SETTINGS = {
    "Balanced mask": LossWeights(entropy=4, pairwise=1, scores=1.5, decisions=1.5, removal=0.5),
    "Gentle mask": LossWeights(entropy=8, pairwise=1, scores=1, decisions=0.5, removal=1),
    "Strong mask": LossWeights(entropy=2, pairwise=1, scores=2, decisions=2, removal=0.4),
    "Decision mask": LossWeights(entropy=2, pairwise=0.5, scores=1, decisions=3, removal=0.25),
    "Sparse mask": LossWeights(entropy=2, pairwise=1, scores=2, decisions=1, removal=1.5),
    "Strongest mask": LossWeights(entropy=0.5, pairwise=1, scores=4, decisions=4, removal=0.25),
}
CUTS = {"": 1.0, ", three quarters": 0.75}
PAPER_L2 = LossWeights(entropy=1, pairwise=0, scores=1, decisions=0, removal=0)
EQUAL_MERIT = 0.02


@dataclass(frozen=True)
class Trial:
    """One candidate, as the validation nodes saw it."""

    removed: int
    gaps: Gaps

    def merit(self, unchanged: Gaps) -> float:
        """The relative cut in the score gap plus the relative cut in the decision gap."""
        pairs = (
            (unchanged.score_gap, self.gaps.score_gap),
            (unchanged.decision_gap, self.gaps.decision_gap),
        )
        return sum(
            (old - new) / max(old, 0.01)
            for old, new in pairs
            if old is not None and new is not None
        )

    def affordable(self, unchanged: Gaps, budget: float) -> bool:
        return unchanged.accuracy - self.gaps.accuracy <= budget + 1e-12


def choose(trials: dict[str, Trial], unchanged: Gaps, budget: float) -> str:
    """The fewest removals among the affordable trials of about the best merit."""
    merits = {
        name: t.merit(unchanged) for name, t in trials.items() if t.affordable(unchanged, budget)
    }
    best = max(merits.values())
    equals = [name for name, merit in merits.items() if merit >= best - EQUAL_MERIT]
    return min(equals, key=lambda name: trials[name].removed)


def at_random(eligible: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Keeps all but `count` of the eligible edges, or as many as there are."""
    keep = np.ones(len(eligible), dtype=bool)
    keep[np.random.default_rng(seed).permutation(np.flatnonzero(eligible))[:count]] = False
    return keep


def between_high_degrees(links: Links) -> np.ndarray:
    return (links.degree > np.median(links.degree))[links.edges].all(axis=0)
