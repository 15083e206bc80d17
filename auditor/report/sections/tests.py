"""Page 1's table of every test, with its range against its limit."""

from collections import Counter
from collections.abc import Callable

from auditor.report.figures import marks
from auditor.report.layout.blocks import Cell, Marked, ReportTable, Row
from auditor.report.sections import number_of
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.findings import Finding

HEADINGS = ["Test", "Compared by", "Verdict", "Range, and the limit", "Found", "Limit"]
REACH = (2.5, 6)  # the least and the most that the pictures span, in limits
STATES = {
    "exceeds": ("fails", "fail"),
    "inconclusive": ("is undecided", "are undecided"),
    "not_assessable": ("could not be made", "could not be made"),
}


def tests_of(results: Audit) -> list[Finding]:
    """Returns a finding for each test, the worst first. A breach in a part stands for its test."""
    told = lookup.told(results)

    def deciding(whole: Finding) -> Finding:
        if told.is_part and told in lookup.alike(results, whole):
            return told
        inside = [] if whole.verdict == "exceeds" else lookup.breaches_inside(results, whole)
        return inside[-1] if inside else whole

    found = [deciding(each) for each in lookup.findings(results)]
    return lookup.worst_first(sorted(found, key=lambda each: each is not told))


def heading(tests: list[Finding]) -> str:
    """Returns how the tests came out."""
    counts = Counter[str](each.verdict for each in tests)
    states = [(counts[name], forms[counts[name] > 1]) for name, forms in STATES.items()]
    (count, state), *others = [each for each in states if each[0]] or [(len(tests), "")]
    state = state or ("pass" if count > 1 else "passes")
    which = f"{count} of {len(tests)} tests"
    if count == len(tests):
        which = {1: "The one test", 2: "Both tests"}.get(count, f"All {count} tests")
    return ", and ".join([f"{which} {state}", *(f"{count} {state}" for count, state in others)])


def _in_limits(text: FindingName) -> list[float]:
    """Returns the range's start, the estimate and its end, where 0 is equal and 1 the limit."""
    finding = text.finding
    if finding.interval is None or finding.value is None:
        return []
    values = [finding.interval[0], finding.value, finding.interval[1], finding.tolerance]
    *gaps, limit = (1 - each if text.scale.is_ratio else each for each in values)
    return [each / (limit or 1e-9) for each in gaps]


def _row(text: FindingName, reach: float, asks: str) -> Row:
    finding = text.finding
    name = text.criterion + (f" for {words.quoted(finding.positive, 20)}" * bool(finding.positive))
    alike = f"for the same {text.strata}" * bool(finding.given and finding.stratum is None)
    within = f"in {lookup.part(finding)}" * finding.is_part
    picture: Cell = ""
    if places := _in_limits(text):
        alt = f"Plausibly {text.span}, where the limit is {text.tolerance}"
        tone = "harm" if finding.verdict == "exceeds" else "neutral"
        shares, is_ratio = [each / reach for each in places], text.scale.is_ratio
        picture = marks.against_limit(shares, 1 / reach, tone, alt, is_ratio=is_ratio)
    title, *formally = filter(None, [asks, words.small(name)])
    aside = ", ".join(filter(None, [*formally, alike, within]))
    told = lookup.told(text.results)
    is_other = (finding.grouping, finding.worse_off) != (told.grouping, told.worse_off)
    is_untold = finding.verdict == "exceeds" and is_other
    worst = text.members(finding.worse_off) if is_untold and finding.worse_off else None
    in_doubt = finding.verdict == "inconclusive" and finding.doubts
    return Row(
        [
            Marked(words.capital(title), "", f"({aside})" * bool(aside)),
            Marked(words.capital(text.grouping), "", f"(worst for {worst})" * bool(worst)),
            Marked(text.verdict, finding.verdict, "(in doubt)" if in_doubt else ""),
            picture,
            text.amount,
            text.tolerance if text.scale.of == "amount" else text.scale.limit(finding.tolerance),
        ]
    )


def table(
    results: Audit, named: type[FindingName], most: int, asks: Callable[[Finding], str]
) -> ReportTable:
    """Returns the first tests. `asks` puts what one compares in a few plain words."""
    tests = tests_of(results)
    shown = [named(each, results) for each in tests[:most]]
    furthest = max((place for text in shown for place in _in_limits(text)), default=0)
    reach = min(max(furthest, REACH[0]), REACH[1])
    note = ""
    if rest := tests[most:]:
        note = f"Section {number_of('findings')} has the other {len(rest):,}."
    rows = [_row(text, reach, asks(text.finding)) for text in shown]
    return ReportTable("", HEADINGS, rows, 4, note)
