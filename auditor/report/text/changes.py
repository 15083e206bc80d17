"""What a change to the model does to one finding, and to accuracy."""

from auditor.report.text import lookup, words
from auditor.results.audit import Audit
from auditor.results.findings import Change, Finding
from auditor.results.periods import Trend

IN_THE_AMOUNTS_UNIT = ("amount", "error", "error_size")  # the kinds of rate that are no shares


def effect(results: Audit, before: Finding, after: Finding) -> str:
    """Returns what a change did to one finding. Only a change beyond noise is called a gain."""
    if after.change is None or before.value is None:
        return "Its effect on the criterion could not be measured."
    scale = lookup.scale(results, after.metric)
    if after.change.value == 0:
        return f"The {scale.noun} stays at {scale.amount(after.value)}, so it did not help."
    least, most = sorted(map(scale.narrowing, after.change.interval))
    if least > 0:
        reading = "an improvement larger than chance would explain"
    elif scale.narrowing(after.change.value) > 0:
        reading = "a change that could be chance"
    else:
        reading = "so it did not help" if most >= 0 else "so it made matters worse"
    first = scale.amount if scale.of == "amount" else scale.figure  # a currency's sign leads
    start, among = before.value, ""
    if results.remedies_on_fewer and after.value is not None:
        start = after.value - after.change.value
        among = f" among the {results.nouns.cases} that had no say in the choice"
    ends = f"from {first(start)} to {scale.amount(after.value)}"
    return f"The {scale.noun}{among} goes {ends}, {reading}."


def accuracy_effect(moved: Change | None) -> str:
    """Returns what a change did to accuracy. Only a change beyond noise is called a gain."""
    if moved is None:
        return "Its effect on accuracy could not be measured."
    low, high = moved.interval
    span = words.POINTS.span(moved.interval, signed=True)
    if low == high == 0:
        return "Accuracy is unchanged."
    if low <= 0 <= high:
        return f"Accuracy shows no clear change (plausibly {span} points)."
    way = "rises" if moved.value > 0 else "falls"
    return f"Accuracy {way} by {words.points(abs(moved.value))} (plausibly {span})."


TREND_CAPTION = (
    "The leading finding over time. Each line is a range of plausible values, and the green band is"
    " inside the limit. A diamond fails."
)


def change_over_time(results: Audit, trend: Trend, unit: str = "period") -> str:
    """Returns whether the gap changes, and when."""
    if trend.p_value is None:
        return f"Whether the gap changes between {unit}s was not tested."
    if not trend.changed:
        return f"The gap differs between {unit}s by no more than chance would explain."
    if trend.onset is None:
        return f"The gap differs between {unit}s by more than chance would explain."
    way = "widens" if trend.widens else "changes"
    onset = words.clipped(trend.onset, 24)
    since = "and stays so" if trend.lasting else "but not for good"
    if trend.lasting and trend.until == trend.onset:
        since = "the latest"
    text = f"The gap {way} in {onset}, {since}."
    if not (trend.until and trend.during and trend.otherwise):
        return text
    if not trend.lasting and trend.until != trend.onset:
        text = (
            f"The gap {way} from {onset} to {words.clipped(trend.until, 24)}, and then goes back."
        )
    during = trend.during
    sign = -1 if during.value < 0 else 1
    low, high = sorted(sign * end for end in during.interval)
    scale = words.POINTS
    if trend.pair and trend.pair.kind in IN_THE_AMOUNTS_UNIT:
        scale = words.ValueFormat(is_ratio=False, of="amount", currency=results.about.unit)
    # A single period has an interval of its own, in the table.
    span = f" (plausibly {scale.span((low, high))})" * (trend.until != trend.onset)
    size = (
        f"It is then {scale.amount(sign * during.value)}{span},"
        f" against {scale.figure(sign * trend.otherwise.value)} in the other {unit}s."
    )
    unsure = [
        f"{verb} at any time from {words.clipped(ends[0], 24)} to {words.clipped(ends[1], 24)}"
        for verb, ends in (("begun", trend.onsets), ("ended", trend.ends))
        if ends and ends[0] != ends[1]
    ]
    return words.joined(text, size, f"It may have {' and '.join(unsure)}." if unsure else None)
