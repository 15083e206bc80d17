"""How numbers, groups and verdicts are written, everywhere."""

from collections.abc import Sequence

from auditor.results.findings import Change, Finding, Rate
from auditor.results.record import Interval
from auditor.results.scope import GroupingProfile, Scope

UNDEFINED = "undefined"
METRICS = {
    "equal_opportunity": "Equal opportunity",
    "equalized_odds": "Equalized odds",
    "statistical_parity": "Statistical parity",
    "impact_ratio": "Impact ratio",
    "accuracy_gap": "Accuracy gap",
}
MEANINGS = {
    "equal_opportunity": "whether cases that merit an outcome get it equally often in each group",
    "equalized_odds": "whether each kind of error is equally common in each group",
    "statistical_parity": "whether each group gets an outcome equally often, merited or not",
    "impact_ratio": "how often one group gets an outcome, as a share of how often the highest does",
    "accuracy_gap": "whether the model is right equally often in each group",
}
VERDICTS = {
    "within": "Within tolerance",
    "exceeds": "Exceeds tolerance",
    "inconclusive": "Inconclusive",
    "not_assessable": "Not assessable",
}
SUBJECTS = {"submitted": "Submitted", "mitigated": "Mitigated", "alternative": "Alternative"}


def decimal(value: float | None, places: int = 2, *, signed: bool = False) -> str:
    if value is None:
        return UNDEFINED
    text = f"{value:{'+' if signed else ''},.{places}f}"
    return (text if text.strip("+-0.") else text.lstrip("+-")).replace("-", "−")


def bound(value: float) -> str:
    return "a millionth" if value < 1e-6 else f"{value:.2g}"


def percent(value: float | None, places: int = 1) -> str:
    """Never 0% or 100% for a value that is not."""
    if value is None:
        return UNDEFINED
    least = 10**-places
    if 0 < 100 * value < least / 2:
        return f"<{least:g}%"
    if 0 < 100 * (1 - value) <= least / 2:
        return f">{100 - least:g}%"
    return f"{decimal(100 * value, places)}%"


def points(value: float | None, *, signed: bool = False) -> str:
    return UNDEFINED if value is None else f"{decimal(100 * value, 1, signed=signed)} points"


def figure(value: float | None, metric: str, *, signed: bool = False) -> str:
    """A criterion's value without its unit."""
    if value is None or metric == "impact_ratio":
        return decimal(value, 3, signed=signed)
    return decimal(100 * value, 1, signed=signed)


def amount(value: float | None, metric: str, *, signed: bool = False) -> str:
    unit = "" if value is None or metric == "impact_ratio" else " points"
    return figure(value, metric, signed=signed) + unit


def interval(bounds: Interval | None, metric: str, *, signed: bool = False) -> str:
    return (
        " to ".join(figure(end, metric, signed=signed) for end in bounds) if bounds else UNDEFINED
    )


def change(moved: Change | None, metric: str = "") -> str:
    if moved is None:
        return UNDEFINED
    return (
        f"{amount(moved.value, metric, signed=True)} (95% interval"
        f" {interval(moved.interval, metric, signed=True)})"
    )


def tolerance(finding: Finding) -> str:
    if finding.metric == "impact_ratio":
        return (
            "at least"
            f" {finding.tolerance:.{2 if round(finding.tolerance, 2) == finding.tolerance else 4}f}"
        )
    return f"at most {100 * finding.tolerance:g} points"


def noun(metric: str) -> str:
    return "ratio" if metric == "impact_ratio" else "gap"


def share(rate: Rate) -> str:
    return f"{percent(rate.value)} ({rate.count:,} of {rate.total:,})"


def count(number: int, thing: str, plural: str | None = None) -> str:
    return f"{number:,} {thing if number == 1 else plural or thing + 's'}"


def listed(items: Sequence[str], limit: int = 3) -> str:
    limit += limit > 1 and len(items) == limit + 1  # "and 1 more" would save nothing
    shown = [*items[:limit], *([f"{len(items) - limit:,} more"] if len(items) > limit else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clipped(text: str, limit: int = 40) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"


def quoted(name: str | None) -> str:
    return f"“{clipped(name or '')}”"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def grouping(by: str | list[str]) -> str:
    names = [by] if isinstance(by, str) else by
    return " × ".join("number of links" if name == "degree" else clipped(name) for name in names)


def profile_of(scope: Scope, by: str | list[str]) -> GroupingProfile:
    return next(each for each in scope.groupings if each.grouping == by)


def group(name: str | None, profile: GroupingProfile) -> str:
    """A group as a table or a legend names it."""
    if name is None:
        return "unknown"
    if profile.grouping == "degree" and profile.threshold is not None:
        most = int(profile.threshold)
        low = {0: "no links", 1: "at most 1 link"}.get(most, f"at most {most:,} links")
        return low if name == "low" else f"{most + 1:,} or more links"
    return clipped(name)


def cases(name: str, profile: GroupingProfile) -> str:
    """A group as a sentence names it."""
    if profile.grouping == "degree" and profile.threshold is not None:
        return f"cases with {group(name, profile)}"
    if name == "all others":
        return "all other cases"
    return f"cases with {grouping(profile.grouping)} {quoted(name)}"
