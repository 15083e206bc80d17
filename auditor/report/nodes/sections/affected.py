"""Who is affected: every finding against its tolerance, in numbers of people."""

import json
import math
from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Row, more
from auditor.report.nodes.finding_text import FindingText, rate_clause
from auditor.report.nodes.harm import Harm
from auditor.report.nodes.sections.periods import Periods
from auditor.report.nodes.sections.sensitivity import Robustness
from auditor.report.sections import number_of
from auditor.report.sections.attributes import rows_picked
from auditor.report.sections.who import MAX_TOLD, WhoIsAffected
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.causes import Slice
from auditor.results.findings import Finding, GroupRates

MAX_SLICES = 3
CALIBRATION_GAP = 0.05
STANDARD_ERRORS = 3


def _conditions(found: Slice) -> str:
    return " and ".join(words.clipped(condition, 50) for condition in found.conditions)


class Affected(WhoIsAffected[Results]):
    """Who a classifier affects."""

    def _tell(self, finding: Finding) -> str:
        text = FindingText(finding, self.results).as_told
        who = harm.sentences if (harm := Harm.of(text)) else text.gist
        rest = (text.against_limit, text.qualifications, text.bounds, text.estimation)
        return words.joined(who, *rest)

    @property
    def certainty(self) -> str:
        results = self.results
        text = FindingText(lookup.told(results), results).as_told
        return words.joined(
            f"Take {text.members(worse)}." if (worse := text.finding.worse_off) else None,
            text.counts,
            text.certainty,
            None if text.finding.is_part else Robustness(results).doubt,
            "Rows were taken as independent: if a person has several, the range is too narrow."
            if results.scope.independent
            else None,
            calibration_gap(results),
        )

    @property
    def also_left_out(self) -> list[str | None]:
        results = self.results
        parts = [rows_picked(results.scope)]
        unknown = [
            f"{each.unknown_test:,} of unknown {words.grouping(each.grouping)}"
            for each in results.scope.groupings
            if each.unknown_test
        ]
        if unknown and lookup.leading(results).population is None:  # it kept no account
            parts.append(f"Test cases outside the comparison: {words.listed(unknown, 2)}.")
        tables = [table for table in results.rates if table.subject == "submitted"]
        if small := [words.quoted(g.group) for table in tables for g in table.groups if g.small]:
            parts.append(f"Too small for firm conclusions: {words.listed(small, 2)}.")
        if pooled := [*{words.grouping(f.grouping): 0 for f in results.sensitivity.unpooled}]:
            section = number_of("sensitivity")
            parts.append(f"Values of {words.listed(pooled, 2)} were pooled; see section {section}.")
        return parts

    @property
    def criteria(self) -> str:
        """What each criterion asks."""
        used = dict.fromkeys(f.metric for f in lookup.worst_first(lookup.findings(self.results)))
        measures = [self.results.measures[name] for name in used][:MAX_TOLD]
        return words.joined(*(f"{each.title} is about {each.meaning}." for each in measures))

    @property
    def over_time(self) -> str | None:
        return Periods(self.results).movement

    @cached_property
    def trend(self) -> Figure | None:
        return Periods(self.results).plot()

    @property
    def worst_slice(self) -> str | None:
        """The confirmed slice with the widest gap."""
        confirmed = [each for each in self.results.slices if each.confirmed]
        if not confirmed:
            return None
        worst = max(confirmed, key=lambda each: abs(each.gap))
        return (
            "A search found another group that fares worse than the rest, by"
            f" {words.points(abs(worst.gap))}: {self.results.nouns.cases} where"
            f" {_conditions(worst)}."
        )

    @property
    def search(self) -> str | None:
        """What the search for unnamed groups came to."""
        remark = self.results.remarks.get("slices")
        if not self.results.slices:
            return remark and f"The search for other badly served groups: {remark.rstrip('.')}."
        unconfirmed = "A search for other badly served groups confirmed none."
        if any(each.restates_score for each in self.results.slices):
            unconfirmed += " Those that it found merely have low scores."
        return words.joined(self.worst_slice or unconfirmed, remark and words.sentence(remark))

    @property
    def slices(self) -> ReportTable:
        confirmed = [each for each in self.results.slices if each.confirmed]
        confirmed.sort(key=lambda each: -abs(each.gap))
        rows = [
            Row(
                [
                    _conditions(each),
                    each.rate,
                    words.percent(each.others.value),
                    f"{words.POINTS.figure(each.gap)} ({words.POINTS.span(each.interval)})",
                ]
            )
            for each in confirmed[:MAX_SLICES]
        ]
        note = ""
        if confirmed:
            clause = rate_clause(self.results, confirmed[0].kind, confirmed[0].label)
            note = words.joined(
                f"{clause} for these shares. The groups were found on other data, and the ranges"
                " allow for the search.",
                more(len(confirmed), MAX_SLICES, "groups"),
            )
        headings = [
            f"{words.capital(self.results.nouns.cases)} where",
            "Their rate",
            "All others",
            "Gap in points (95% interval)",
        ]
        return ReportTable(
            "Groups found by the search, and confirmed in the test", headings, rows, 1, note
        )

    @property
    def explorer(self) -> str | None:
        """What the script needs in order to move the cut-off, as JSON."""
        results = self.results
        if not results.curves or results.model.score_class is None:
            return None
        profile = FindingText(lookup.leading(results), results).profile
        groups = [
            curve.model_dump() | {"group": words.group(curve.group, profile)}
            for curve in results.curves
        ]
        cutoff = 0.5 if results.model.cutoff is None else results.model.cutoff
        outcome = words.quoted(results.model.score_class)
        scores = [words.significant(score) for score in results.model.band_scores]
        scores = scores or [f"{band / 100:.2f}" for band in range(100)]
        return json.dumps(
            {"outcome": outcome, "cutoff": cutoff, "scores": scores, "groups": groups}
        )


def _overstatement(group: GroupRates) -> tuple[float, float]:
    """Returns how far a group's scores run above its outcomes, and the variance of that."""
    total = sum(band.count for band in group.calibration)
    excess = sum(band.count * (band.score - band.observed) for band in group.calibration)
    spread = sum(band.count * band.observed * (1 - band.observed) for band in group.calibration)
    return excess / total, spread / total**2


def calibration_gap(results: Results) -> str | None:
    """Returns the widest difference in what a score means, if it is both large and clear."""
    found = []
    for table in results.rates:
        groups = {g.group: _overstatement(g) for g in table.groups if g.calibration and not g.small}
        if table.subject != "submitted" or len(groups) < 2:
            continue
        low, *_, high = sorted(groups, key=lambda name: groups[name])
        gap = groups[high][0] - groups[low][0]
        noise = STANDARD_ERRORS * math.sqrt(groups[high][1] + groups[low][1])
        if gap >= max(CALIBRATION_GAP, noise):
            profile = words.profile_of(results.scope, table.grouping)
            found.append((gap, words.cases(low, profile), words.cases(high, profile)))
    if not found:
        return None
    gap, low, high = max(found)
    return (
        f"Set against true outcomes, the model underrates {low} by {words.points(gap)} on average,"
        f" compared with {high}."
    )
