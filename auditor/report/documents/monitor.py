"""The page of `audit monitor`, in the audit's own words."""

from dataclasses import dataclass

from auditor.report.documents.html import render
from auditor.report.documents.pdf import typeset
from auditor.report.layout.blocks import Figure, Marked, ReportTable, Row
from auditor.report.sections import account
from auditor.report.sections.doubts import because
from auditor.report.text import words
from auditor.report.text.finding_name import FindingName
from auditor.results.aliases import as_shown, private
from auditor.results.audit import Audit
from auditor.results.findings import Estimate
from auditor.results.monitoring import Monitoring, Watched

MAX_FINDINGS = 6
MAX_PERIODS = 4
BREAKDOWNS = {
    "no_answer": "the model gave no output for most",
    "one_answer": "nearly everybody{who} was given the same answer",
    "no_skill": "the model lost most of its power to tell outcomes apart",
}


def _span(periods: list[str]) -> str:
    return " to ".join(
        dict.fromkeys(words.clipped(name, 24) for name in [*periods[:1], *periods[-1:]])
    )


def _latest(watched: Watched) -> Estimate | None:
    return next(reversed(watched.running.values()), None)


@dataclass(frozen=True)
class MonitorPage:
    results: Audit
    monitoring: Monitoring
    name: type[FindingName]

    def _text(self, watched: Watched) -> FindingName:
        return self.name(watched.finding, self.results)

    @property
    def _worst_first(self) -> list[Watched]:
        def excess(watched: Watched) -> tuple[bool, float]:
            scale, limit = self._text(watched).scale, watched.finding.tolerance
            latest = _latest(watched)
            return bool(watched.raised), scale.narrowing(
                limit - latest.value
            ) / limit if latest else -9

        return sorted(self.monitoring.watched, key=excess, reverse=True)

    @property
    def status(self) -> str:
        return "exceeds" if self.monitoring.alarms else "inconclusive"

    @property
    def headline(self) -> str:
        return "Alarm" if self.monitoring.alarms else "No alarm"

    @property
    def reasons(self) -> list[str]:
        """Each alarm or, with none, what the data so far can rule out."""
        found = [self._gap(each) for each in self._worst_first if each.raised][:3]
        faults: dict[str, list[str]] = {}
        for each in self.monitoring.breakdowns:
            who = f" whose {each.grouping} is {words.quoted(each.group)}" if each.group else ""
            faults.setdefault(BREAKDOWNS[each.kind].format(who=who), []).append(each.period)
        for fault, periods in list(faults.items())[:3]:
            found.append(f"In {words.listed(periods, 3)}, {fault}. That would hide any gap.")
        adoption = self.monitoring.adoption
        if adoption and not adoption.followed:
            found.append(
                "The logged decisions do not follow the remedy that was adopted,"
                f" {adoption.remedy}."
                f" They differ from it in {adoption.differs:,} of {adoption.rows:,}, and lack"
                f" {adoption.missed:,} of the {adoption.would_change:,} changes that it makes."
                + f" That is clear in {words.listed(adoption.lapses, 3)}."
                * bool(adoption.lapses)
            )
        if "expired" in self.monitoring.alarms:
            found.append(
                f"The audit expired on {self.results.about.expires}. Audit the model again."
            )
        return found or [
            words.joined("No alarm is not a pass.", self._ruled_out(self._worst_first[0]))
        ]

    def _gap(self, watched: Watched) -> str:
        text = self._text(watched)
        if watched.may_be_left_out:
            return (
                f"{text.heading} has been outside its limit of {text.tolerance} since about"
                f" {watched.since}, among those who could be measured. The rest could"
                " change that: supply what the log lacks."
            )
        who = f", against {text.members(watched.worse_off)}" if watched.worse_off else ""
        return (
            f"{text.heading} is shown to be outside its limit of {text.tolerance}{who}, since about"
            f" {watched.since}. The evidence was enough by {watched.raised}."
        )

    def _ruled_out(self, watched: Watched) -> str:
        text = self._text(watched)
        if (latest := _latest(watched)) is None:
            return f"Nothing can yet be said of {text.title}."
        if watched.finding.verdict == "exceeds":
            return f"With all rows pooled, {text.title} is outside its limit. Audit the log itself."
        if doubts := watched.finding.doubts:
            return f"A gap in {text.title} could be hidden, as {because(doubts[0])}."
        scale = text.scale
        end = latest.interval[0 if scale.is_ratio else 1]
        way = "below" if scale.is_ratio else "above"
        reach = (
            "could still be outside"
            if scale.beyond(end, watched.finding.tolerance)
            else "has on average been inside"
        )
        return (
            f"For {text.title}, the data so far rules out an average {scale.noun} {way}"
            f" {scale.amount(end)}. So it {reach} its limit of {text.tolerance}."
        )

    @property
    def basis(self) -> str:
        found = self.monitoring
        adoption = found.adoption
        adopted = "No remedy is said to have been adopted."
        if adoption and adoption.unchecked:
            adopted = (
                f"A log cannot show whether {adoption.remedy} was followed: compare it with the"
                " output of audit apply."
            )
        elif adoption:
            exceptions = f", but for {adoption.differs:,}" if adoption.differs else ""
            adopted = f"They follow the remedy {adoption.remedy}{exceptions}." * adoption.followed
        return words.joined(
            f"This checks {words.count(found.rows, 'decision')}, of {_span(found.periods)}, against"
            f" the groups and limits of audit {found.audit_id}, dated {self.results.about.date}.",
            adopted,
            f"The log’s own {words.listed(found.ignored_keys)} were not used."
            if found.ignored_keys
            else None,
            f"It leaves out {_span(found.earlier)}, which the audit covered or came after."
            if found.earlier
            else None,
            f"The {found.undated:,} with no period are taken as the latest."
            if found.undated
            else None,
        )

    def _row(self, watched: Watched) -> Row:
        text = self._text(watched)
        latest = _latest(watched)
        state = (
            Marked("Alarm", "exceeds")
            if watched.raised
            else "No alarm"
            if latest
            else "Not measured"
        )
        value, interval = (latest.value, latest.interval) if latest else (None, None)
        figures = [text.scale.amount(value), text.scale.span(interval)]
        return Row([text.heading, state, _span(list(watched.running)), *figures, text.tolerance])

    @property
    def table(self) -> ReportTable:
        watched = self._worst_first
        note = words.joined(
            "A range holds at every month’s look at once, so it is wider than an audit’s."
            " It is of the average since the audit, which a gap that opens late moves slowly.",
            "monitor.json has the other findings." if len(watched) > MAX_FINDINGS else None,
        )
        headings = ["Finding", "State", "Periods used", "So far", "Plausibly", "Limit"]
        return ReportTable(
            "Each finding since the audit",
            headings,
            [*map(self._row, watched[:MAX_FINDINGS])],
            3,
            note,
        )

    @property
    def notes(self) -> list[str]:
        """What the findings could not use."""
        watched = self._worst_first
        waiting = list(dict.fromkeys(name for each in watched for name in each.waiting))
        thin = [name for name in self.monitoring.periods if any(name in e.thin for e in watched)]
        text = self._text(watched[0])
        population = text.finding.population
        left_out = account.left_out(text, population) if population else []
        found = [
            f"Criteria that need outcomes cannot use {words.listed(waiting, 4)}, where many"
            " are missing, or they are known for only one kind of decision."
            if waiting
            else None,
            f"Too few could be compared in {words.listed(thin, 4)}." if thin else None,
            f"{text.heading} leaves out {words.listed(left_out)}." if left_out else None,
            f"{words.capital(text.grouping)} is estimated, so a gap may be wider than is shown."
            if text.finding.estimation
            else None,
        ]
        return [each for each in found if each]

    @property
    def chart(self) -> Figure | None:
        from auditor.report.figures.intervals import trend

        watched = self._worst_first[0]
        if not watched.running:
            return None
        names = list(watched.running)
        alarmed = names[names.index(watched.raised) :] if watched.raised in names else []
        findings = [
            watched.finding.model_copy(
                update={
                    **dict(each),
                    "period": name,
                    "verdict": "exceeds" if name in alarmed else "inconclusive",
                }
            )
            for name, each in watched.running.items()
        ]
        text = self._text(watched)
        title = f"{words.clipped(text.heading, 60)}: {text.scale.amount(findings[-1].value)} so far"
        caption = (
            "Each mark pools every period up to its own. The grey band is inside the limit, and"
            " diamonds follow an alarm."
        )
        return Figure(trend(self.results, findings, title), caption)

    @property
    def drift(self) -> ReportTable:
        audited, *periods = self.monitoring.drift
        text = self._text(self.monitoring.watched[0])
        group = min(audited.group_shares, key=audited.group_shares.__getitem__)
        rows = [
            Row(
                [
                    words.clipped(each.period, 24),
                    "Drifts" if each.drifted else "",
                    words.whole(each.cases),
                    words.significant(each.mean_score),
                    words.percent(each.group_shares.get(group), 0),
                    *([] if audited.mean_degree is None else [words.decimal(each.mean_degree, 1)]),
                ]
            )
            for each in [audited, *periods[-MAX_PERIODS:]]
        ]
        headings = [
            "Period",
            "",
            "Decisions",
            "Mean output",
            f"Share: {words.group(group, text.profile)}",
        ]
        headings += [] if audited.mean_degree is None else [f"Mean {self.results.nouns.links}"]
        drifted = [each.period for each in periods if each.drifted]
        moved = (
            f"The outputs or the groups have drifted in {words.listed(drifted)}."
            if drifted
            else "No period has clearly drifted."
        )
        return ReportTable(
            "The latest periods, beside the audit", headings, rows, 2, f"{moved} Drift is no alarm."
        )


def monitor_documents(page: MonitorPage, *, pdf: bool) -> dict[str, bytes]:
    """Returns the page in each form, and its figures."""
    shown = private(page.results)[0]
    page = MonitorPage(shown, as_shown(page.monitoring, page.results), page.name)
    figures = page.monitoring.model_dump_json(indent=1).encode() + b"\n"
    html = render("monitor.html", shown, monitor=page)
    files = {
        "monitor.html": html.encode(),
        "monitor.md": render("monitor.md", shown, monitor=page).encode(),
    }
    if pdf and (typeset_pdf := typeset(html, {"monitor.json": figures}, page.monitoring.date)):
        files["monitor.pdf"] = typeset_pdf
    return files | {"monitor.json": figures}
