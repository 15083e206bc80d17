"""The sources of a gap, in words and as a figure, for any node task."""

from auditor.report.layout.blocks import Figure
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.causes import Causes, Part
from auditor.results.nouns import Nouns
from auditor.results.record import Skipped

ROUNDING = 0.001


def is_clear(part: Part) -> bool:
    return part.interval[0] > 0 or part.interval[1] < 0


def source(part: Part, nouns: Nouns) -> str:
    names = {
        "own_features": "their own features",
        "neighbours": "who they are linked to",
        "degree": f"how many {nouns.links} they have",
        "unexplained": "what the split leaves unexplained",
    }
    return names.get(part.source, part.source)


def main_source(causes: Causes, nouns: Nouns) -> str:
    """Returns the source that carries most of the gap, in one sentence."""
    adding = [part for part in causes.parts if is_clear(part) and part.value * causes.gap > 0]
    if not adding:
        return "No one source of the gap stands out from chance."
    first, *others = sorted(adding, key=lambda part: -abs(part.value))
    also = f", and some from {source(others[0], nouns)}" if others else ""
    share = first.value / max(causes.gap, sum(part.value for part in adding), key=abs)
    return f"{words.most_of(share)} of the gap comes from {source(first, nouns)}{also}."


def split(causes: Causes | Skipped, text: FindingName, scale: words.ValueFormat) -> str:
    """Returns how much of a gap comes from each source that stands out."""
    if isinstance(causes, Skipped):
        which = f" in {text.title}" * (text.finding is not lookup.told(text.results))
        return f"The gap{which} was not split into causes: {causes.reason.rstrip('.')}."
    nouns = text.results.nouns
    clear = sorted(filter(is_clear, causes.parts), key=lambda part: -abs(part.value))
    gap = scale.amount(causes.gap) + " between the two groups" * text.scale.is_ratio
    if not (adding := [part for part in clear if part.value > 0]):
        return f"No one source of the gap of {gap} stands out from chance."
    shares = words.listed(
        [f"{scale.amount(part.value)} come from {source(part, nouns)}" for part in adding]
    )
    worse = text.members(causes.worse)
    if sum(part.value for part in adding) <= causes.gap + ROUNDING:
        return f"Of the {gap} against {worse}, {shares}."
    offsets = words.listed([source(part, nouns) for part in clear if part.value < 0])
    return (
        f"Against {worse}, {shares}. That is partly offset by {offsets or 'the other sources'},"
        f" and the whole gap is {gap}."
    )


def waterfall_of(causes: Causes, nouns: Nouns, scale: words.ValueFormat = words.POINTS) -> Figure:
    from auditor.report.figures.causes import waterfall

    parts = {words.capital(source(part, nouns)): part for part in causes.parts}
    caption = (
        "Each part starts where the last one ends, and a hollow one narrows the gap. A thin line"
        " is a part’s range of plausible values. This describes the model, not causes in the world."
    )
    return Figure(
        waterfall(parts, causes.gap, scale, main_source(causes, nouns).rstrip(".")), caption
    )


def no_source(results: Audit) -> str:
    """Returns what page 1 says where the gap was not split into causes."""
    if results.access == "recorded":
        return "Only the model’s outputs were supplied, so the cause is unknown."
    return "The audit did not find the cause."
