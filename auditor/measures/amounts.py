"""The criteria for a model that gives each person an amount, such as a price."""

from functools import partial

from auditor.measures.classification import everyone
from auditor.measures.measure import Measure, RateKind

# Here `truly` is the true amount. A side is worse where more is better.
of_amounts = partial(RateKind, counted=everyone, per_class=False)
AMOUNT = of_amounts(
    "amount", "The mean amount", value=lambda _, prediction: prediction, needs_outcomes=False
)
ERROR = of_amounts("error", "The mean error", value=lambda truly, prediction: prediction - truly)
ERROR_SIZE = of_amounts(
    "error_size",
    "The mean size of the error",
    value=lambda truly, prediction: abs(prediction - truly),
    worse="high",
)
# Weighted by the amounts, its mean is a group's true total over the model's: a loss ratio.
COST = of_amounts(
    "cost",
    "The true amount for each unit of the model’s",
    value=lambda truly, prediction: truly / prediction,
    worse="high",
    by_amount=True,
)
# It is given the amount less the overall median, signed so that more is better.
FAVOURED = of_amounts(
    "favoured",
    "The share on the favourable side of the median",
    value=lambda _, prediction: 1.0 * (prediction > 0),
    needs_outcomes=False,
)

criterion = partial(Measure, reads="amounts")
MEAN_GAP = criterion(
    "mean_gap",
    "Gap in the mean amount",
    "whether each group is given the same amount on average",
    (AMOUNT,),
    unit="amount",
)
STANDARDISED_GAP = criterion(
    "standardised_gap",
    "Standardised gap",
    "how far apart the groups’ mean amounts are, beside how much amounts vary within a group",
    (AMOUNT,),
    unit="deviation",
)
SCORING_RATIO = criterion(
    "scoring_ratio",
    "Scoring ratio",
    "whether each group is on the favourable side of the median amount equally often",
    (FAVOURED,),
    is_ratio=True,
)
BIAS_GAP = criterion(
    "bias_gap",
    "Gap in the mean error",
    "whether the model overstates one group’s amounts more than another’s",
    (ERROR,),
    unit="amount",
)
ERROR_RATIO = criterion(
    "error_ratio",
    "Error ratio",
    "whether the model’s amounts are equally close to the true ones in each group",
    (ERROR_SIZE,),
    is_ratio=True,
)
COST_RATIO = criterion(
    "cost_ratio",
    "Cost ratio",
    "whether the model’s amounts stand in the same proportion to the true ones in each group",
    (COST,),
    is_ratio=True,
    least_ratio=0.9,  # four fifths would let one group pay a quarter more for the same cost
)
