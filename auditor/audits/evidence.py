"""Recomputing any audit's findings, options and opinion from the evidence in its folder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic

from auditor.audits.old_means import estimator_in_format_3
from auditor.audits.opinion import opinion_on, with_opinion
from auditor.folder.facts import differences, facts
from auditor.results.audit import FORMAT_VERSION, AnyAudit
from auditor.results.findings import Finding
from auditor.results.options import Effect, Option, Price
from auditor.results.record import Subject
from auditor.results.remedies import NO_REMEDY
from auditor.statistics.assess import part_of, reaching, verdict_of, with_spread
from auditor.statistics.estimator import OUTCOME_REASONS, Estimator
from auditor.statistics.rows import Rows
from auditor.tasks.cases import OutputsT
from auditor.tasks.held_out import HeldOutCases
from auditor.tasks.requirement import Requirement


def option_column(name: str) -> str:
    """Returns the name under which the evidence holds an option's outputs."""
    return f"option:{name}"


@dataclass(frozen=True, eq=False)
class Evidence(ABC, Generic[AnyAudit, OutputsT]):
    """A folder's evidence, read back. A task says how, and the same code as a run measures it."""

    folder: Path
    results: AnyAudit

    @property
    @abstractmethod
    def held_out(self) -> HeldOutCases[OutputsT]:
        """The held-out cases, with the submitted model's outputs."""

    @abstractmethod
    def outputs(self, name: str) -> OutputsT | None:
        """Returns a subject's or an option's outputs, if the evidence holds them."""

    def own_differences(self) -> Iterator[str]:
        """Yields each of the task's own stored figures that the evidence does not give."""
        yield from ()

    @property
    def in_sample(self) -> list[Subject]:
        """The changed systems that were fitted with the test's outcomes in view."""
        return []

    @property
    def as_read_today(self) -> HeldOutCases[OutputsT]:
        """The held-out cases, with what today's audit would make of them before measuring."""
        return self.held_out

    @property
    def changed(self) -> dict[Subject, OutputsT]:
        """The outputs of each changed system that has findings."""
        subjects = dict.fromkeys(each.subject for each in self.results.findings)
        return {each: self._required(each) for each in subjects if each != "submitted"}

    def _required(self, name: str) -> OutputsT:
        if (outputs := self.outputs(name)) is None:
            raise KeyError(name)
        return outputs

    def requirement_of(self, finding: Finding) -> Requirement:
        """Returns what a stored finding is on."""
        matters = [(each.subject_matter, each.tolerance) for each in self.results.findings]
        return self.held_out.requirements[
            matters.index((finding.subject_matter, finding.tolerance))
        ]

    def differences(self) -> Iterator[str]:
        """Yields each stored fact that the evidence does not give."""
        results = self.results
        if results.format_version == FORMAT_VERSION:
            yield from self._findings()
            yield from self._options()
            yield from differences(results.opinion, opinion_on(results), "opinion")
        else:
            yield from self._earlier_findings()
            yield from self._earlier_options()
        yield from self.own_differences()

    @property
    def _as_tested(self) -> HeldOutCases[OutputsT]:
        return replace(self.held_out, finalists=len(self.results.recommendation.finalists))

    def _findings(self) -> Iterator[str]:
        results, held_out = self.results, self._as_tested
        fresh = held_out.findings(self.changed, self.in_sample)
        yield from differences(len(results.findings), len(fresh.every), "the number of findings")
        for at, (stored, finding) in enumerate(zip(results.findings, fresh.every, strict=False)):
            yield from differences(stored, finding, f"findings[{at}]")
        yield from differences(
            results.share_not_cleared, fresh.share_not_cleared, "share_not_cleared"
        )
        trend = held_out.trend(held_out.requirements[results.leading], fresh.every[results.leading])
        yield from differences(results.trend, trend, "trend")

    @property
    def _named_options(self) -> dict[str, Option]:
        return {each.remedy: each for each in self.results.options} | self.results.further_options

    def _options(self) -> Iterator[str]:
        options = self._named_options
        outputs = {
            name: self.held_out.outputs
            if name == NO_REMEDY
            else self._required(option_column(name))
            for name in options
        }
        effects = self._as_tested.effects(outputs, self.requirement_of(options[NO_REMEDY].before))
        for name, option in options.items():
            stored = Effect(**{field: getattr(option, field) for field in Effect.model_fields})
            yield from differences(stored, effects[name], f"options[{name}]")

    def today(self) -> AnyAudit:
        """Returns an earlier format's results with today's findings and opinion on its model."""
        fresh = self.as_read_today.findings({})
        findings = list(map(_with_stored_doubts, fresh.submitted, self.results.findings))
        update = {
            "findings": [*findings, *fresh.parts],
            "leading": fresh.leading(),
            "share_not_cleared": fresh.share_not_cleared,
        }
        return with_opinion(self.results.model_copy(update=update))

    # An earlier format's figures are recomputed, and its doubts are taken as read.

    def _earlier_findings(self) -> Iterator[str]:
        held_out = self.held_out
        changed = self.changed
        for at, stored in enumerate(self.results.findings):
            where = f"findings[{at}]"
            if stored.subject in self.in_sample:
                yield from differences(stored.verdict, "not_assessable", f"{where}.verdict")
                continue
            outputs = changed.get(stored.subject, held_out.outputs)
            cases = held_out.cases_for(outputs) if stored.subject in changed else held_out.cases
            requirement = self.requirement_of(stored)
            rows, looks = part_of(
                cases.rows(outputs, requirement),
                stored.period,
                stored.stratum,
                unpooled=stored.unpooled,
            )
            fresh = self.figures_then(self.estimator_then(rows, requirement, looks), stored)
            own = {name: self.as_stored_then(facts(getattr(stored, name))) for name in fresh}
            yield from differences(own, fresh, where)
            if stored.change and stored.value is not None:
                was = self.estimator_then(cases.rows(held_out.outputs, requirement), requirement, 1)
                change = was.estimate and stored.value - was.estimate.value
                yield from differences(stored.change.value, change, f"{where}.change.value")

    def estimator_then(self, rows: Rows, requirement: Requirement, looks: int) -> Estimator:
        """Returns the interval method as this folder's format had it."""
        return estimator_in_format_3(rows, requirement.measure, looks)

    def as_stored_then(self, stored: Any) -> Any:
        """Returns stored facts, without those that this format worked out in another way."""
        return stored

    def figures_then(self, estimator: Estimator, stored: Finding) -> dict[str, Any]:
        """Returns the fields of a stored finding as format 3 would have them from this evidence."""
        if not estimator.pairs:
            return {"value": None, "interval": None, "verdict": "not_assessable"}
        measure = estimator.measure
        criterion = self.requirement_of(stored).criterion
        least, most = with_spread(estimator, stored.call_spread)
        if stored.bounds:
            bounds = estimator.reach(OUTCOME_REASONS).bounds
            least, most = min(least, bounds[0]), max(most, bounds[1])
        if least <= measure.as_gap(criterion.limit):
            most = min(reaching(most, stored.doubts, measure), measure.widest_gap)
        if stored.unassessed and stored.interval:  # only some tasks then widened the interval
            most = max(most, measure.as_interval(stored.interval)[1])
        interval = measure.as_interval((least, most))
        figures = {
            "value": estimator.value(estimator.worst),
            "interval": interval,
            "verdict": verdict_of(interval, criterion, stored.doubts),
            "comparisons": estimator.count,
            "population": estimator.population,
        }
        if stored.worst and stored.worst.low_rate.total:  # lists kept only the groups' names
            figures["worst"] = estimator.described(estimator.worst)
        return figures

    def price_then(self, price: Price) -> Price:
        """Returns an option's price as formats up to 3 would have it."""
        return price

    def _earlier_options(self) -> Iterator[str]:
        cases = self.held_out.remedy_cases
        for name, option in self._named_options.items():
            before = self.held_out.outputs
            if (
                after := before if name == NO_REMEDY else self.outputs(option_column(name))
            ) is None:
                continue
            requirement = self.requirement_of(option.before)
            price = self.price_then(cases.price(before, after, requirement))
            fresh = dict(price, quality=cases.quality(after))
            checked = [*Price.model_fields, *["quality"] * (name != NO_REMEDY)]
            checked.remove("mean_amount")
            stored = {field: value for field, value in facts(option).items() if field in checked}
            yield from differences(stored, fresh, f"options[{name}]")
            # With no other option, `none` has only the finding on all cases, which is checked.
            has_own_value = self.results.format_version > 2 and len(self._named_options) > 1
            if has_own_value and not requirement.measure.within:
                estimate = self.estimator_then(
                    cases.rows(after, requirement), requirement, 1
                ).estimate
                value = estimate and estimate.value
                yield from differences(option.after.value, value, f"options[{name}].after.value")


def _with_stored_doubts(fresh: Finding, stored: Finding) -> Finding:
    kinds = {doubt.kind for doubt in fresh.doubts}
    doubts = [*fresh.doubts, *(doubt for doubt in stored.doubts if doubt.kind not in kinds)]
    verdict = "inconclusive" if doubts and fresh.verdict == "within" else fresh.verdict
    return fresh.model_copy(update={"doubts": doubts, "verdict": verdict})
