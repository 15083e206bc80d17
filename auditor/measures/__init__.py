"""Every criterion that a spec can name. Each is declared once, and listed here."""

from auditor.measures import amounts, classification, recommendation
from auditor.measures.measure import Measure

MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        classification.EQUAL_OPPORTUNITY,
        classification.EQUALIZED_ODDS,
        classification.STATISTICAL_PARITY,
        classification.IMPACT_RATIO,
        classification.ADVERSE_RATIO,
        classification.ACCURACY_GAP,
        classification.POOLED_OPPORTUNITY,
        classification.FALSE_POSITIVE_RATE,
        classification.PRECISION_GAP,
        classification.CALIBRATION_GAP,
        amounts.MEAN_GAP,
        amounts.STANDARDISED_GAP,
        amounts.SCORING_RATIO,
        amounts.BIAS_GAP,
        amounts.ERROR_RATIO,
        amounts.COST_RATIO,
        recommendation.NDCG_RATIO,
        recommendation.RECALL_RATIO,
        recommendation.EXPOSURE_RATIO,
        recommendation.DEMAND_RATIO,
    )
}
