"""Every criterion that a spec can name. Each is declared once, and listed here."""

from auditor.measures import classification, recommendation
from auditor.measures.measure import Measure

MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        classification.EQUAL_OPPORTUNITY,
        classification.EQUALIZED_ODDS,
        classification.STATISTICAL_PARITY,
        classification.IMPACT_RATIO,
        classification.ACCURACY_GAP,
        classification.POOLED_OPPORTUNITY,
        classification.FALSE_POSITIVE_RATE,
        classification.PRECISION_GAP,
        classification.CALIBRATION_GAP,
        recommendation.NDCG_RATIO,
        recommendation.RECALL_RATIO,
        recommendation.EXPOSURE_RATIO,
        recommendation.DEMAND_RATIO,
    )
}
