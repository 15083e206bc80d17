"""The sections on amounts that say what was audited, who is affected, and why."""

from functools import cached_property

from auditor.report.amounts.finding_text import AmountFinding, in_unit
from auditor.report.layout.blocks import Figure, ReportTable, Row, Section, capped, more
from auditor.report.nodes.sections.periods import Periods
from auditor.report.sections.attributes import protected_attributes
from auditor.report.sections.clauses import sex_and_race_are_crossed
from auditor.report.sections.record import RecordSection
from auditor.report.sections.sources import is_clear, main_source, no_source, split, waterfall_of
from auditor.report.sections.who import WhoIsAffected
from auditor.report.text import lookup, words
from auditor.results.amounts import AmountResults, GroupAmounts
from auditor.results.causes import REST, Causes

MAX_GROUPS = 8
MAX_LINES = 4


class AmountSection(Section[AmountResults]):
    """A section whose template is named for amounts."""

    @property
    def template(self) -> str:
        return f"amount_{self.id}.html"

    def money(self, value: float | None, *, signed: bool = False) -> str:
        return in_unit(self.results).amount(value, signed=signed)


class AmountModelSection(AmountSection):
    id = "model"
    title = "What was audited"

    @property
    def lead(self) -> str:
        model = self.results.model
        if model.error is None or model.error_of_mean is None:
            return "No true amounts were supplied, so the model’s usefulness was not measured."
        return (
            f"The model misses the true amount by {self.money(model.error)} on average. Always"
            f" giving the mean would miss it by {self.money(model.error_of_mean)}."
        )

    @property
    def facts(self) -> list[tuple[str, str]]:
        results = self.results
        scope, model, nouns = results.scope, results.model, results.nouns
        count = scope.node_types.get(scope.scored or "", scope.nodes)
        size = words.count(
            count, *("synthetic " * scope.synthetic + each for each in results.things)
        )
        links = nouns.some_links(scope.edges) if scope.edges else f"no {nouns.links}"
        wanted = f" People want it {model.favourable}." if model.favourable else ""
        verb = {"trained": "trained, as a baseline, a", "recorded": "read"}.get(model.access, "ran")
        checked = ""
        if model.reproduced and any(each.call_spread is not None for each in results.findings):
            checked = (
                f" It is random, and is as near to {model.reproduced:,} recorded amounts as to its"
                " own further calls."
            )
        elif model.reproduced:
            checked = f" It reproduced all {model.reproduced:,} recorded amounts."
        useful = ""
        if explained := model.explained:
            ends = " to ".join(words.percent(end, 0) for end in explained.interval)
            useful = (
                f"It explains {words.percent(explained.value, 0)} of how true amounts vary"
                f" (plausibly {ends})."
            )
        if (order := model.correlation) and explained and explained.value < order.value**2 / 2:
            useful = (
                "Its amounts run at another level than the true ones. They have a correlation of"
                f" {order.value:.2f} with them (plausibly {order.interval[0]:.2f} to"
                f" {order.interval[1]:.2f})."
            )
        facts = {
            "What it decides": words.clipped(results.about.purpose or "", 400),
            "Amounts": f"The mean is {self.money(model.mean)}.{wanted}",
            f"Each {nouns.link}": words.capital(words.clipped(results.about.link or "", 300)),
            "Data": f"{size} and {links}. Findings are measured on {scope.split['test']:,}.",
            "How it was run": words.clipped(f"The audit {verb} {model.design}.{checked}", 400),
            "Usefulness": useful,
            "Protected attributes": protected_attributes(results),
        }
        return [(name, fact) for name, fact in facts.items() if fact]


class AmountAffected(WhoIsAffected[AmountResults], AmountSection):
    finding_text = AmountFinding

    @property
    def periods(self) -> Periods:
        return Periods(self.results)

    @cached_property
    def _groups(self) -> dict[str, GroupAmounts]:
        """The largest under the leading grouping, by their printed names."""
        text = AmountFinding(lookup.leading(self.results), self.results)
        own = next(each for each in self.results.amounts if each.grouping == text.finding.grouping)
        largest = sorted(own.groups, key=lambda each: -each.size)[:MAX_GROUPS]
        return {words.group(each.group, text.profile): each for each in largest}

    @property
    def _unit(self) -> str:
        return f" ({words.clipped(self.results.about.unit, 16)})" if self.results.about.unit else ""

    @property
    def _surveyed(self) -> str:
        return (
            " Only those whose group is known are shown."
            if lookup.leading(self.results).estimation
            else ""
        )

    @property
    def distributions(self) -> Figure | None:
        from auditor.report.amounts.figures import distributions

        if not self._groups:
            return None
        low, high = (self.money(pick(e.mean for e in self._groups.values())) for pick in (min, max))
        caption = (
            "A bar holds the middle half of a group, with the median marked, and a line nine"
            " tenths."
        )
        title = f"The groups’ mean amounts run from {low} to {high}"
        return Figure(distributions(self._groups, self._unit, title), caption + self._surveyed)

    @property
    def errors(self) -> Figure | None:
        from auditor.report.figures.intervals import by_group

        groups = dict([each for each in self._groups.items() if each[1].bands][:MAX_LINES])
        if not groups:
            return None
        low, high = (
            self.money(pick(each.bias or 0 for each in groups.values()), signed=True)
            for pick in (min, max)
        )
        caption = (
            "Each mark is the mean error of those with such an amount. Above the line, the model"
            " is too high."
        )
        title = f"The groups’ mean errors run from {low} to {high}"
        lines = {name: [(e.amount, e.error) for e in own.bands] for name, own in groups.items()}
        right = [(amount, 0.0) for own in lines.values() for amount, _ in own]
        labels = (f"The model’s amount{self._unit}", f"Too high by{self._unit}")
        return Figure(by_group(title, lines, labels, sorted(right)), caption + self._surveyed)


class AmountCauses(AmountSection):
    id = "causes"
    title = "Why"

    @property
    def applies(self) -> bool:
        return isinstance(self.results.causes, Causes)

    @cached_property
    def _causes(self) -> Causes:
        """With the gap above zero, whichever way it runs."""
        causes = self.results.causes
        assert isinstance(causes, Causes)
        return causes if causes.gap >= 0 else causes.negated()

    @property
    def in_brief(self) -> str:
        if self.applies:
            return main_source(self._causes, self.results.nouns)
        return no_source(self.results)

    @property
    def lead(self) -> str:
        text = AmountFinding(lookup.leading(self.results), self.results)
        causes = self._causes if self.applies else self.results.causes
        return split(causes, text, in_unit(self.results))

    @property
    def waterfall(self) -> Figure:
        return waterfall_of(self._causes, self.results.nouns, in_unit(self.results))

    @property
    def notes(self) -> str:
        named = [each for each in self._causes.features if each.source != REST and is_clear(each)]
        features = [
            f"{words.quoted(words.column(each.source))} gives {self.money(each.value, signed=True)}"
            for each in named
        ]
        banded = "Like is set against like in bands here, so the gap is a little off the finding’s."
        return words.joined(
            f"Of their own features, {words.listed(features)}." if features else None,
            banded if lookup.leading(self.results).given else None,
            *self._causes.notes[:2],
        )


class AmountScope(AmountSection):
    id = "scope"
    title = "Each group’s amounts"

    @property
    def lead(self) -> str:
        if not self.table.rows:
            return "Nobody’s group is known, so there are no plain means to show."
        return "These are plain means over the test data, with nothing allowed for."

    @property
    def table(self) -> ReportTable:
        rows = []
        for grouping in self.results.amounts:
            profile = words.profile_of(self.results.scope, grouping.grouping)
            for each in grouping.groups:
                name = words.capital(words.cases(each.group, profile)) + (
                    " (surveyed)" if profile.estimated else ""
                )
                figures = [
                    self.money(each.mean),
                    self.money(each.true_mean),
                    self.money(each.bias, signed=True),
                ]
                rows.append(Row([name, words.whole(each.size), *figures, self.money(each.error)]))
        headings = ["Group", "Tested", "The model’s mean", "True mean"]
        headings += ["Mean error", "Mean size of error"]
        return ReportTable(
            "Amounts and errors", headings, rows[:40], 1, more(len(rows), 40, "groups")
        )

    @property
    def notes(self) -> list[str]:
        return capped([*self.results.scope.notes, *self.results.model.notes])


class AmountAppendix(RecordSection[AmountResults]):
    @property
    def template(self) -> str:
        return "amount_appendix.html"

    @property
    def _evidence(self) -> dict[str, tuple[str, object]]:
        results = self.results
        assessed = (each for each in lookup.findings(results) if each.value is not None)
        ratios = [each for each in assessed if each.metric == "scoring_ratio"]
        return {
            "scope": ("scope", True),
            "findings": ("affected", True),
            "accuracy": ("model", results.scope.has_labels),
            "group_accuracy": ("scope", results.scope.has_labels),
            "remedies": ("remedies", results.options[1:]),
            "explained": ("causes", isinstance(results.causes, Causes)),
            "periods": ("periods", results.trend),
            "demographics": ("findings", sex_and_race_are_crossed(ratios)),
            "four_fifths": ("findings", ratios),
        }
