"""Our fairest option beside Fairlearn's ThresholdOptimizer, when both may read the group."""

import tempfile
from pathlib import Path

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator

from auditor.models.model import Outputs
from auditor.remedies.nodes.registry import REMEDIES
from auditor.remedies.search import search_remedies
from auditor.statistics.gaps import criterion_value
from benchmarks.alternatives import specs
from benchmarks.setup import arguments, audited, compas_spec, publish

CONSTRAINTS = {
    "statistical_parity": "demographic_parity",
    "equal_opportunity": "true_positive_rate_parity",
    "false_positive_rate": "false_positive_rate_parity",
}
KEYS = {"mitigation": False, "alternatives": False, "remedies": {"may_use_group": True}}


class Scores(BaseEstimator):
    """A model whose one input is its score."""

    def fit(self, scores, labels=None):
        self.fitted_ = True
        return self

    def predict(self, scores):
        return scores[:, 0]


def trial(spec: dict) -> list[list[float]]:
    """Gap and accuracy on test cases: as submitted, Fairlearn's, and ours.

    Both are fitted on the validation cases. Ours is the fairest candidate that is as accurate
    there as Fairlearn's, or else the most accurate.
    """
    audit = audited(spec)
    development, held_out = audit.task.split(audit.system, audit.runner)
    requirement = held_out.primary
    rate = requirement.measure.rates(2, held_out.cases.favourable)[0]
    scores = audit.system.outputs.scores[:, [rate.label]]
    groups = requirement.grouping.codes
    seen = development.validation
    optimiser = ThresholdOptimizer(
        estimator=Scores().fit(None),
        constraints=CONSTRAINTS[requirement.criterion.metric],
        prefit=True,
        predict_method="predict",
    )
    optimiser.fit(
        scores[seen.nodes],
        (seen.labels == rate.label).astype(int),
        sensitive_features=groups[seen.nodes],
    )
    given = optimiser.predict(scores, sensitive_features=groups, random_state=audit.task.seed)
    theirs = Outputs(np.where(given, rate.label, 1 - rate.label), None)
    attempts = search_remedies(REMEDIES, development).tried
    trials = [each for attempt in attempts for each in attempt.trials if each.gap is not None]
    most = max(seen.costs(theirs).sum(), min(each.cost for each in trials))
    ours = min((each for each in trials if each.cost <= most), key=lambda each: each.gap)
    samples = [
        held_out.remedy_cases.class_rows(o, requirement)
        for o in (audit.system.outputs, theirs, ours.system.outputs)
    ]
    return [
        [100 * criterion_value(each, requirement.measure), 100 * each.accuracy] for each in samples
    ]


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4])
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        known = specs(Path(scratch))
        strict = [{"metric": "statistical_parity", "tolerance": 0.01}]
        named = {
            "Bail, with TIME": known["Bail, with TIME"] | {"criteria": strict},
            "Bail, without TIME": known["Bail, without TIME"] | {"criteria": strict},
            "COMPAS": compas_spec(),
            "Synthetic example": known["Synthetic example, one criterion"],
        }
        for name, spec in named.items():
            figures = np.mean(
                [trial(spec | KEYS | {"seed": seed}) for seed in options.seeds], axis=0
            )
            rows.append([name, *(f"{gap:.1f} at {accuracy:.1f}%" for gap, accuracy in figures)])
    publish(
        "threshold-optimizer",
        ["Gap in points, at accuracy", "Submitted", "Fairlearn", "Ours"],
        rows,
        options.write,
    )
