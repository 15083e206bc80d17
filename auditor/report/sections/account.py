"""Who each finding counts, and who it leaves out and why."""

from auditor.report.layout.blocks import ReportTable, Row, more
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.doubts import Population, Reason

MAX_ROWS = 8
# Each follows a number of cases.
LEFT_OUT: dict[Reason, str] = {
    "chose_remedy": "used to choose the remedy",
    "outside_sample": "outside the sample",
    "other_stratum": "with other values of the factor",
    "no_split": "in no part of the split",
    "blank_where": "with a blank in a column that data.where picks by",
    "no_output": "with no recorded output",
    "no_test_link": "with no test link",
    "unknown_group": "of unknown {grouping}",
    "assumed_outcome": "refused and recorded with the bad outcome, which nobody could observe",
    "unknown_outcome": "with no known outcome",
    "small_group": "in groups too small to measure",
    "unmatched": "with nobody like them in another group",
}


def left_out(text: FindingName, population: Population) -> list[str]:
    """Returns each reason with its count, the commonest first."""
    counts = sorted(population.left_out.items(), key=lambda each: -each[1])
    return [f"{count:,} {LEFT_OUT[why].format(grouping=text.grouping)}" for why, count in counts]


def _accounts(results: Audit) -> list[tuple[FindingName, Population]]:
    found = lookup.findings(results)
    return [(FindingName(f, results), f.population) for f in found if f.population]


def summary(results: Audit) -> str | None:
    """Returns the account of the finding that leaves out most. An older audit kept none."""
    if not (accounts := _accounts(results)):
        return None
    text, population = min(accounts, key=lambda each: each[1].counted)
    everyone = words.count(population.total, *(f"held-out {each}" for each in results.things))
    if not population.left_out:
        return f"Every finding counts all {everyone}."
    reasons = words.listed(left_out(text, population), 3)
    return f"Of {everyone}, {text.title} leaves out {reasons}."


def briefly(results: Audit) -> str | None:
    """Returns the most that any finding leaves out, with the main reason."""
    accounts = [each for each in _accounts(results) if each[1].left_out]
    if not accounts:
        return None
    text, population = min(accounts, key=lambda each: each[1].counted)
    main, *others = left_out(text, population)
    fewer = population.total - population.counted - max(population.left_out.values())
    rest = f", and {fewer:,} for other reasons" if others else ""
    which = "a" if len(_accounts(results)) > 1 else "the"
    return f"Of {population.total:,} {results.things[1]}, {which} test leaves out {main}{rest}."


def table(results: Audit) -> ReportTable:
    """Returns every finding's account, unless all count everybody."""
    accounts = _accounts(results)
    if not any(population.left_out for _, population in accounts):
        accounts = []
    accounts.sort(key=lambda each: each[1].counted)
    rows = [
        Row(
            [
                text.heading,
                "; ".join(left_out(text, each)) or "Nobody",
                *map(words.whole, (each.counted, each.total)),
            ]
        )
        for text, each in accounts[:MAX_ROWS]
    ]
    note = more(len(accounts), MAX_ROWS, "findings")
    return ReportTable(
        "Who each finding counts", ["Finding", "Left out", "Counted", "Held out"], rows, 2, note
    )
