"""One finding, in words."""

from dataclasses import dataclass, replace
from typing import Generic, Self

from auditor.report.text import lookup, words
from auditor.results.audit import AnyAudit
from auditor.results.doubts import OTHER_OUTPUTS
from auditor.results.findings import Finding
from auditor.results.nouns import Nouns


@dataclass(frozen=True)
class ByValue:
    """A grouping whose groups are named by their values."""

    grouping: str | list[str]
    nouns: Nouns
    threshold: None = None


@dataclass(frozen=True)
class FindingName(Generic[AnyAudit]):
    """A finding's name and figures, in any kind of audit."""

    finding: Finding
    results: AnyAudit

    @property
    def scale(self) -> words.ValueFormat:
        return lookup.scale(self.results, self.finding.metric)

    @property
    def criterion(self) -> str:
        return self.results.measures[self.finding.metric].title

    @property
    def grouping(self) -> str:
        return words.grouping(self.finding.grouping, self.results.nouns)

    @property
    def title(self) -> str:
        """As it stands inside a sentence: "equal opportunity by sex"."""
        finding = self.finding
        of = "" if finding.positive is None else f" for {words.quoted(finding.positive)}"
        title = f"{words.small(self.criterion)}{of} by {self.grouping}"
        if finding.given and (finding.stratum is None or finding.among):
            title += f" given {self.strata}"
        return f"{title} in {lookup.part(finding)}" if finding.is_part else title

    @property
    def whole(self) -> Self:
        """The same name, without the part that the finding is about."""
        flags = dict.fromkeys(["unpooled", *OTHER_OUTPUTS], False)
        cleared = {"period": None, "stratum": None, **flags}
        return replace(self, finding=self.finding.model_copy(update=cleared))

    @property
    def heading(self) -> str:
        return words.capital(self.title)

    @property
    def amount(self) -> str:
        return self.scale.amount(self.finding.value)

    @property
    def span(self) -> str:
        return self.scale.span(self.finding.interval)

    @property
    def tolerance(self) -> str:
        if self.scale.of == "amount":
            return f"at most {self.scale.amount(self.finding.tolerance)}"
        return self.scale.limit(self.finding.tolerance) + self.scale.unit

    @property
    def verdict(self) -> str:
        return words.VERDICTS[self.finding.verdict]

    @property
    def strata(self) -> str:
        return words.listed([words.column(name) for name in self.finding.given], 2)

    @property
    def profile(self) -> words.Divided:
        """The grouping, as far as naming its groups needs it."""
        return ByValue(self.finding.grouping, self.results.nouns)

    @property
    def things(self) -> str:
        return self.results.things[1]

    def members(self, group: str) -> str:
        """Returns a group as a sentence names it."""
        return words.cases(group, self.profile, self.things)

    @property
    def who(self) -> str:
        """Who fares worse, and by how much."""
        if self.finding.value is None:
            return f"This cannot be said: {self.finding.reason}."
        worse = self.finding.worse_off
        who = f", and {self.members(worse)} fare worse" if worse else ""
        return f"In the test data, the {self.scale.noun} is {self.amount}{who}."

    @property
    def against_limit(self) -> str | None:
        """Its value and range, and then its limit."""
        finding, scale = self.finding, self.scale
        if finding.interval is None:
            return None
        which = "The" if finding.lead == finding.worst else "Of all compared, the worst"
        equal = ", where 1 is equal" * scale.is_ratio
        return (
            f"{which} {scale.noun} is {self.amount} (plausibly {self.span}){equal}. The"
            f" {'default ' * finding.default_tolerance}limit is {self.tolerance}."
        )

    @property
    def in_full(self) -> str:
        """What the section on who is affected says of it."""
        return words.joined(self.who, self.against_limit, self.without_factors, self.estimation)

    @property
    def without_factors(self) -> str | None:
        if (raw := self.finding.unadjusted) is None:
            return None
        return (
            f"Without allowing for {self.strata}, the {self.scale.noun} is"
            f" {self.scale.amount(raw.value)} ({self.scale.span(raw.interval)})."
        )

    @property
    def estimation(self) -> str | None:
        """How the finding was made, and what that assumes, if its groups are estimated."""
        if (made := self.finding.estimation) is None:
            return None
        opening = f"{words.capital(self.grouping)} is estimated, for groups only."
        if made.surveyed:
            told = (
                f" The probabilities alone have an AUC of {made.auc:.2f}, where 0.5 is guessing."
                if made.auc
                else ""
            )
            return (
                f"{opening} The {made.surveyed:,} whose group is known correct the estimate, so"
                f" its range holds however poor the probabilities are.{told}"
            )
        return (
            f"{opening} Weighting by the probabilities gives {self.scale.amount(made.weighted)},"
            f" which tends to understate a gap. A regression on them gives"
            f" {self.scale.amount(made.regression)}, and the range spans both. That assumes that"
            " the probabilities are right on average for these people, and that the model does not"
            " use what they were made from."
        )

    @property
    def certainty(self) -> str:
        """The interval, and how the verdict follows from it."""
        if self.finding.interval is None:
            return (
                "There is no estimate, and that is not evidence that the groups are treated alike."
            )
        span = f"{self.span}{self.scale.unit} (95% interval)"
        return f"The true {self.scale.noun} is plausibly {span}. {self.against_tolerance}"

    @property
    def against_tolerance(self) -> str:
        finding = self.finding
        if finding.verdict == "exceeds":
            return "All of that range is outside the limit."
        if finding.verdict == "within":
            return (
                "All of that range is inside the limit, which does not mean that the groups"
                " are equal."
            )
        if finding.unassessed:
            return "Not everything could be compared, so no size of gap can be ruled out."
        if finding.interval and not any(
            self.scale.beyond(end, finding.tolerance) for end in finding.interval
        ):
            return "That range is inside the limit, but the doubt must be settled first."
        opening = (
            "The groups do differ, but that"
            if finding.decisive or finding.beyond_chance
            else "That"
        )
        return f"{opening} range lies on both sides of the limit."
