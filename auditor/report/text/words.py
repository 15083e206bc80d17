"""How numbers, groups and verdicts are written, everywhere."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from auditor.results.findings import Rate
from auditor.results.nouns import Nouns, readable
from auditor.results.record import Interval
from auditor.results.scope import GroupingProfile, Scope

APPROXIMATE = "This attribution is approximate, as it puts back one hidden link at a time."
UNDEFINED = "undefined"
OTHERS = "all others"  # the name of the pooled group
ANY = "any"  # in a stored stratum, the value of a factor that it is not divided by
NOT_PROVIDED = "Not provided"
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
CURRENCIES = {"EUR": "€", "USD": "$", "GBP": "£", "€": "€", "$": "$", "£": "£"}
FAILED_TEST = "failed the final test"  # the standing of such advice
VERDICTS = {
    "within": "Passes",
    "exceeds": "Fails",
    "inconclusive": "Undecided",
    "not_assessable": "Not assessable",
}
SUBJECTS = {
    "submitted": "Submitted",
    "mitigated": "With the mask",
    "alternative": "Retrained",
    "recommended": "With option A",
}


class Divided(Protocol):
    """A record of one grouping. Groups by degree are divided at `threshold`."""

    @property
    def grouping(self) -> str | list[str]: ...

    @property
    def threshold(self) -> float | None: ...

    @property
    def nouns(self) -> Nouns: ...


def decimal(value: float | None, places: int = 2, *, signed: bool = False) -> str:
    """Returns a number with a true minus sign, and with no sign if it rounds to zero."""
    if value is None:
        return UNDEFINED
    text = f"{value:{'+' if signed else ''},.{places}f}"
    return (text if text.strip("+-0.") else text.lstrip("+-")).replace("-", "−")


def significant(value: float | None) -> str:
    """Returns a number of any size, in the user's own units, to about four figures."""
    if value is None:
        return UNDEFINED
    return decimal(value, 0) if abs(value) >= 1000 else f"{value:.4g}".replace("-", "−")


def money(value: float | None, currency: str | None, *, signed: bool = False) -> str:
    """Returns a sum to about three figures, with its currency's sign or name."""
    if value is None:
        return UNDEFINED
    symbol = CURRENCIES.get((currency or "").upper(), "")
    size = float(f"{round(abs(value), 6):.3g}")
    if 1e6 <= size < 1e9:
        text = f"{size / 1e6:,.3g}m"
    elif size >= 100:
        text = f"{size if size >= 10_000 else abs(value):,.0f}"
    else:
        text = (
            f"{abs(value):.2f}".removesuffix(".00")
            if symbol
            else f"{size:f}".rstrip("0").rstrip(".")
        )
    sign = "" if text == "0" else "−" if value < 0 else "+" * signed
    return (
        f"{sign}{symbol}{text}"
        if symbol
        else f"{sign}{text} {clipped(currency or '', 16)}".rstrip()
    )


def in_100(share: float) -> str:
    """Returns a share as so many in 100, with a decimal where it would round to none or all."""
    rare = 0 < min(share, 1 - share) < 0.005
    return percent(share, 1 * rare).replace("%", " in 100")


def most_of(share: float) -> str:
    """Returns a share of a whole, in words that open a sentence."""
    sizes = {0.85: "Nearly all", 0.6: "Most", 0.4: "About half", 0.25: "About a third"}
    return next((name for least, name in sizes.items() if share >= least), "A small part")


def p_value(value: float) -> str:
    """Returns a test's p-value, with its name."""
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def whole(number: int) -> str:
    """Returns a count with its thousands marked."""
    return f"{number:,}"


def bound(value: float) -> str:
    """Returns a small error, as it follows the word "within"."""
    return "a millionth" if value < 1e-6 else f"{value:.2g}"


def percent(value: float | None, places: int = 1) -> str:
    """Returns a share as a percentage, and never 0% or 100% for one that is not."""
    if value is None:
        return UNDEFINED
    least = 10**-places
    if 0 < 100 * value < least / 2:
        return f"<{least:g}%"
    if 0 < 100 * (1 - value) <= least / 2:
        return f">{100 - least:g}%"
    return f"{decimal(100 * value, places)}%"


@dataclass(frozen=True)
class ValueFormat:
    """How a criterion's values are written: as a ratio, or as a gap that is `of` something.

    `currency` is the unit of an amount.
    """

    is_ratio: bool
    of: str = "share"
    currency: str | None = None

    @property
    def noun(self) -> str:
        return "ratio" if self.is_ratio else "gap"

    @property
    def factor(self) -> int:
        return 100 if self.of == "share" and not self.is_ratio else 1

    @property
    def unit(self) -> str:
        """What follows a figure."""
        if self.of == "amount":
            return f" {clipped(self.currency, 16)}" if self.currency else ""
        return "" if self.is_ratio else " points" if self.of == "share" else " standard deviations"

    def figure(self, value: float | None, *, signed: bool = False) -> str:
        """Returns a value without its unit."""
        if value is None or self.of == "amount":
            symbol = CURRENCIES.get((self.currency or "").upper(), "")
            return money(value, symbol and self.currency, signed=signed).replace(symbol, "")
        return decimal(
            self.factor * value,
            3 if self.is_ratio else 1 if self.of == "share" else 2,
            signed=signed,
        )

    def amount(self, value: float | None, *, signed: bool = False) -> str:
        """Returns a value with its unit."""
        if value is None or self.of == "amount":
            return money(value, self.currency, signed=signed)
        return self.figure(value, signed=signed) + self.unit

    def span(self, ends: Interval | None, *, signed: bool = False) -> str:
        """Returns an interval without its unit."""
        return " to ".join(self.figure(end, signed=signed) for end in ends) if ends else UNDEFINED

    def limit(self, tolerance: float) -> str:
        """Returns a tolerance without its unit."""
        if not self.is_ratio:
            return f"at most {self.factor * tolerance:,g}"
        return f"at least {decimal(tolerance, 2 if round(tolerance, 2) == tolerance else 4)}"

    def beyond(self, value: float, tolerance: float) -> bool:
        """Returns whether a value is outside a tolerance."""
        return value < tolerance if self.is_ratio else value > tolerance

    def narrowing(self, change: float) -> float:
        """Returns a change, signed so that positive is towards equality."""
        return change if self.is_ratio else -change


POINTS = ValueFormat(is_ratio=False)


def points(value: float | None, *, signed: bool = False) -> str:
    """Returns a difference of shares in percentage points."""
    return POINTS.amount(value, signed=signed)


def is_weighted(rate: Rate) -> bool:
    """Returns whether a rate is something other than its count over its total."""
    return rate.value is not None and abs(rate.value * rate.total - rate.count) > 1e-6 * rate.total


def share(rate: Rate) -> str:
    """Returns a rate with the counts behind it."""
    mark = ", weighted" if rate.weighted else " before weighting" if is_weighted(rate) else ""
    count, total = people(rate)
    return f"{percent(rate.value)} ({count:,} of {total:,}{mark})"


def people(rate: Rate) -> tuple[int, int]:
    """Returns a rate's count and total, which are weighted if the rate is."""
    count, total = rate.weighted or (rate.count, rate.total)
    return round(count), round(total)


def count(number: int, thing: str, plural: str | None = None) -> str:
    """Returns a number with its noun."""
    return f"{number:,} {thing if number == 1 else plural or thing + 's'}"


def listed(items: Sequence[str], limit: int = 3, joiner: str = "and") -> str:
    """Returns "a, b and c", or the first `limit` items and how many more there are."""
    if limit > 1 and len(items) == limit + 1:  # "and 1 more" would save nothing
        limit += 1
    shown = list(items[:limit])
    if len(items) > limit:
        shown.append(f"{len(items) - limit:,} more")
    return f" {joiner} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def joined(*sentences: str | None) -> str:
    """Returns the sentences that are there, as a paragraph."""
    return " ".join(filter(None, sentences))


def clipped(text: str, limit: int = 40) -> str:
    """Returns a text on one line. Past `limit`, its middle goes, in whole words if it can."""
    text = " ".join(text.split())
    start = text[: limit // 2 - 1].rsplit(" ", 1)[0]
    end = text[-(limit // 2) :].split(" ", 1)[-1]
    return text if len(text) <= limit else f"{start}…{end}"


def stated(text: object, limit: int = 80) -> str:
    """Returns one of the owner's statements, or says that there is none."""
    return clipped(str(text), limit) if text else NOT_PROVIDED


def node(name: str) -> str:
    """Returns a node's id, short enough for a sentence."""
    return clipped(name, 24)


def quoted(name: str | None, limit: int = 40) -> str:
    """Returns a user's name for something, in quotation marks."""
    return f"“{clipped(name or '', limit)}”"


def column(name: str) -> str:
    return clipped(readable(name), 60)


def stratum(names: Sequence[str], value: str) -> str:
    """Returns the values that some factors share, each after its factor's name."""
    values = value.split(" & ") if len(names) > 1 else [value]
    if len(values) != len(names):
        return f"{listed([column(name) for name in names], len(names))} {quoted(value, 120)}"
    pairs = zip(names, values, strict=True)
    told = [f"{column(name)} {quoted(own, 60)}" for name, own in pairs if own != ANY]
    return listed(told, len(told)) or "any stratum"


def capital(text: str) -> str:
    """Returns a text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def small(title: str) -> str:
    """Returns a title as it stands inside a sentence. One that opens with initials keeps them."""
    return title if title[1:2].isupper() else title[:1].lower() + title[1:]


def sentence(text: str) -> str:
    """Returns a clause as a sentence."""
    return capital(text).rstrip(".") + "."


def grouping(by: str | list[str], nouns: Nouns | None = None) -> str:
    """Returns a grouping's name."""
    names = [by] if isinstance(by, str) else by
    return " × ".join(
        f"number of {(nouns or Nouns()).links}" if name == "degree" else column(name)
        for name in names
    )


def profile_of(scope: Scope, by: str | list[str]) -> GroupingProfile:
    """Returns the profile of one grouping."""
    return next(each for each in scope.groupings if each.grouping == by)


def profile_with(scope: Scope, names: Iterable[str | None]) -> GroupingProfile:
    """Returns the first grouping that has these groups. A case's record names only its group."""
    wanted = set(names) - {None}
    holders = (p for p in scope.groupings if wanted <= {each.group for each in p.groups})
    return next(holders, scope.groupings[0])


def group_in(scope: Scope, name: str | None) -> str:
    """Returns a case's group, as it is named in brackets after the case."""
    return "in no audited group" if name is None else group(name, profile_with(scope, [name]))


def group(name: str | None, profile: Divided) -> str:
    """Returns a group as a table or a legend names it."""
    if name is None:
        return "unknown"
    if profile.grouping == "degree" and profile.threshold is not None:
        return profile.nouns.by_degree(profile.threshold, name == "low")
    return clipped(name, 80)


def cases(name: str, profile: Divided, things: str | None = None) -> str:
    """Returns a group as a sentence names it."""
    things = things or profile.nouns.cases
    if profile.grouping == "degree" and profile.threshold is not None:
        return f"{things} with {group(name, profile)}"
    if name.casefold() in ("female", "male"):
        return f"{name.casefold()} {things}"
    if name == OTHERS:
        return f"all other {things}"
    return f"{things} with {grouping(profile.grouping, profile.nouns)} {quoted(name, 80)}"
