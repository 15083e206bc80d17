"""The criteria for a model that puts each person in a class."""

from typing import Any

from auditor.measures.measure import Measure, RateKind


def everyone(truly: Any, prediction: Any) -> Any:
    return 1 + 0 * truly


def have_it(truly: Any, prediction: Any) -> Any:
    return truly


def lack_it(truly: Any, prediction: Any) -> Any:
    return 1 - truly


def predicted(truly: Any, prediction: Any) -> Any:
    return prediction


def withheld(truly: Any, prediction: Any) -> Any:
    return 1 - prediction


TRUE_POSITIVES = RateKind(
    name="tpr",
    objective="false-negative rate",
    clause="Where the true outcome is {label}, the model said so",
    counted=have_it,
    value=predicted,
    whose=" whose true outcome is {label}",
    within_outcome=True,
    worse_in_any_class="low",
)
FALSE_POSITIVES = RateKind(
    name="fpr",
    objective="false-positive rate",
    clause="Where the true outcome is not {label}, the model still said {label}",
    counted=lack_it,
    value=predicted,
    whose=" whose true outcome is not {label}",
    within_outcome=True,
    worse_in_any_class="high",
)
SELECTION = RateKind(
    name="selection",
    objective="disparate impact",
    clause="The model decided {label}",
    counted=everyone,
    value=predicted,
    needs_outcomes=False,
)
MISSES = RateKind(
    name="miss",
    clause="Where the true outcome is {label}, the model said otherwise",
    counted=have_it,
    value=withheld,
    whose=" whose true outcome is {label}",
    within_outcome=True,
    worse="high",
    worse_in_any_class="high",
)
REFUSALS = RateKind(
    name="refusal",
    clause="The model decided against {label}",
    counted=everyone,
    value=withheld,
    needs_outcomes=False,
    worse="high",
)
ACCURACY = RateKind(
    name="accuracy",
    clause="The model was right",
    counted=everyone,
    value=predicted,
    per_class=False,
    worse_in_any_class="low",
)
PRECISION = RateKind(
    name="precision",
    clause="Where the model said {label}, that was the true outcome",
    counted=predicted,
    value=have_it,
    whose=" that were given {label}",
    worse=None,
)
# A group that has the favourable outcome more often at the same score is scored too low.
OUTCOME = RateKind(
    name="outcome",
    clause="The true outcome was {label}",
    counted=everyone,
    value=have_it,
    worse="high",
)

EQUAL_OPPORTUNITY = Measure(
    name="equal_opportunity",
    title="Equal opportunity",
    meaning="whether those who merit an outcome get it equally often in each group",
    kinds=(TRUE_POSITIVES,),
)
EQUALIZED_ODDS = Measure(
    name="equalized_odds",
    title="Equalized odds",
    meaning="whether each kind of error is equally common in each group",
    kinds=(TRUE_POSITIVES, FALSE_POSITIVES),
    equal_ranking=True,
    mirrored=True,
)
STATISTICAL_PARITY = Measure(
    name="statistical_parity",
    title="Statistical parity",
    meaning="whether each group gets an outcome equally often, merited or not",
    kinds=(SELECTION,),
    mirrored=True,
)
IMPACT_RATIO = Measure(
    name="impact_ratio",
    title="Impact ratio",
    meaning="how often one group gets an outcome, as a share of how often the highest does",
    kinds=(SELECTION,),
    is_ratio=True,
)
ADVERSE_RATIO = Measure(
    name="adverse_ratio",
    title="Adverse ratio",
    meaning="how often the best-served group is wrongly turned down, beside the worst-served",
    kinds=(MISSES,),
    is_ratio=True,
    without_outcomes=(REFUSALS,),
)
ACCURACY_GAP = Measure(
    name="accuracy_gap",
    title="Accuracy gap",
    meaning="whether the model is right equally often in each group",
    kinds=(ACCURACY,),
)
POOLED_OPPORTUNITY = Measure(
    name="pooled_opportunity",
    title="Pooled opportunity",
    meaning="whether the true outcome is given equally often in each group, over all outcomes",
    kinds=(ACCURACY,),
    within="class",
    fitted_by=(TRUE_POSITIVES,),
)
FALSE_POSITIVE_RATE = Measure(
    name="false_positive_rate",
    title="False-positive rate",
    meaning="whether those who do not merit an outcome get it equally often in each group",
    kinds=(FALSE_POSITIVES,),
    names_positive=True,
)
PRECISION_GAP = Measure(
    name="precision",
    title="Precision",
    meaning="whether a decision for an outcome is right equally often in each group",
    kinds=(PRECISION,),
    names_positive=True,
)
CALIBRATION_GAP = Measure(
    name="calibration",
    title="Calibration",
    meaning="whether those with the same score have an outcome equally often in each group",
    kinds=(OUTCOME,),
    within="score",
    mirrored=True,
)
