"""What a finding on a classifier means, in words."""

from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Results
from auditor.results.findings import Comparison
from auditor.results.scope import GroupingProfile

FEW_CASES = 30


def compared(pair: Comparison) -> tuple[float, float]:
    """Returns the lower and the higher rate, as they were compared."""
    return pair.adjusted or (pair.low_rate.value or 0.0, pair.high_rate.value or 0.0)


def rate_clause(results: Results, kind: str, label: str | None) -> str:
    """Returns the opening of a sentence that goes on "for 62% of ..."."""
    return results.rate_kinds[kind].replace("{label}", words.quoted(label))


class FindingText(FindingName[Results]):
    """What a finding on a classifier means."""

    @property
    def profile(self) -> GroupingProfile:
        return words.profile_of(self.results.scope, self.finding.grouping)

    @property
    def sure(self) -> bool:
        """Whether the comparison that is told first rules out equal rates."""
        finding = self.finding
        if finding.lead is None:
            return False
        alone = finding.lead == finding.worst and bool(finding.beyond_chance)
        return alone or finding.lead == finding.decisive

    def size(self, pair: Comparison) -> float:
        """Returns the criterion's value for one comparison."""
        low, high = compared(pair)
        if self.scale.is_ratio:
            return low / high if high else 1.0
        return high - low

    def rates(self, pair: Comparison, them: str | None = None) -> str:
        """Returns the two groups' rates, with their counts. `them`, just named, comes first."""
        step = -1 if them == pair.high else 1
        (first, first_rate), (other, other_rate) = [
            (pair.low, pair.low_rate),
            (pair.high, pair.high_rate),
        ][::step]
        who = "them" if first == them else words.cases(first, self.profile)
        text = (
            f"{rate_clause(self.results, pair.kind, pair.label)} for {words.share(first_rate)}"
            f" of {who}, against {words.share(other_rate)} of {words.cases(other, self.profile)}."
        )
        if pair.adjusted:
            low, high = map(words.percent, pair.adjusted[::step])
            mix = "true outcomes" if self._pools_outcomes(pair) else self.strata or "scores"
            text += f" Over the same mix of {mix}, those rates are {low} and {high}."
        return text

    @property
    def excess(self) -> int:
        """The gap in cases of the worse-off group, or 0 where it cannot be told in cases."""
        pair = self.finding.lead
        if pair is None or self.finding.worse_off is None:
            return 0
        own = pair.low_rate if self.finding.worse_off == pair.low else pair.high_rate
        matched_in_part = pair.adjusted is not None and not self._pools_outcomes(pair)
        uncounted = words.is_weighted(own) and own.weighted is None
        if uncounted or matched_in_part or own.total == 1:
            return 0
        low, high = compared(pair)
        return round((high - low) * words.people(own)[1])

    def _pools_outcomes(self, pair: Comparison) -> bool:
        return pair.label is None and not self.finding.given

    def people(self) -> str | None:
        """Returns how many of the worse-off group lose out, and how many of those are the gap."""
        pair = self.finding.lead
        if pair is None or self.finding.worse_off is None or not (excess := self.excess):
            return None
        is_low = self.finding.worse_off == pair.low
        own = pair.low_rate if is_low else pair.high_rate
        label = words.quoted(pair.label)
        count, total = words.people(own)
        lost = total - count if is_low else count
        fate = {
            ("tpr", True): "did not get that decision",
            ("miss", False): "did not get that decision",
            ("refusal", False): f"did not get the decision {label}",
            ("selection", True): f"did not get the decision {label}",
            ("accuracy", True): "got a wrong decision",
            ("fpr", False): "wrongly got that decision",
            ("selection", False): f"got the decision {label}",
        }.get((pair.kind, is_low))
        if not fate or excess > lost:
            return f"That difference amounts to {excess:,} of those {total:,}."
        like = ", like for like" if pair.adjusted else ""
        more = f"{excess:,} more than at the other group’s rate{like}"
        return f"So {lost:,} of those {total:,} {fate}: {more}."

    @property
    def gist(self) -> str:
        """Who fares worse and by how much, in one sentence."""
        finding = self.finding
        if finding.lead is None:
            return f"This cannot be said: {finding.reason}."
        low, high = compared(finding.lead)
        if low == high:
            return "The groups’ rates were equal in the test data."
        amount = f"{self.scale.noun} of {self.scale.amount(self.size(finding.lead))}"
        where = lookup.part(finding) or "the test data"
        doubt = "" if self.sure else ", though that could be chance"
        if finding.worse_off is not None:
            worse = words.cases(finding.worse_off, self.profile)
            extent = f", with a {amount}"
            if self.scale.is_ratio and finding.worse_off == finding.lead.low:
                times = self.scale.figure(self.size(finding.lead))
                extent = f": their rate is {times} times the other group’s"
            return f"In {where}, {worse} fare worse{extent}{doubt}."
        if self.results.scope.favourable is None:
            why = "No outcome was named as favourable, so no group is called worse off."
        else:
            why = "This measure does not say which group is worse off."
        return f"In {where}, there is a {amount}{doubt}. {why}"

    def _briefly(self, pair: Comparison) -> str:
        low, high = map(words.percent, compared(pair))
        outcome = "" if pair.label is None else f" for {words.quoted(pair.label)}"
        return (
            f"a rate{outcome} of {low} among {words.cases(pair.low, self.profile)}"
            f" ({pair.low_rate.total:,} tested), against {high} among"
            f" {words.cases(pair.high, self.profile)}"
        )

    @property
    def as_told(self) -> "FindingText":
        """Where it is undecided and no comparison is sure, the one to tell is the widest."""
        finding = self.finding
        worst = None if self.sure or finding.verdict != "inconclusive" else finding.worst
        if worst is None or worst.kind != "tpr" or self.results.scope.favourable is not None:
            return self
        told = finding.model_copy(update={"lead": worst, "worse_off": worst.low})
        return FindingText(told, self.results)

    @property
    def qualifications(self) -> str:
        """What else a reader needs in order to place the comparison that is told first."""
        finding = self.finding
        if (pair := finding.lead) is None:
            return ""
        parts = []
        protected = None if finding.grouping == "degree" else self.profile.protected
        if finding.worse_off not in (None, protected) and protected in (pair.low, pair.high):
            parts.append("In this comparison, the protected group fares better, not worse.")
        if (fewest := min(pair.low_rate.total, pair.high_rate.total)) < FEW_CASES:
            parts.append(
                f"One of the two rates rests on only {words.count(fewest, *self.results.things)}."
            )
        if finding.cancelling:
            parts.append(
                "No one outcome’s gap is sure to exceed the limit, but together they are too"
                " wide to be all within it."
            )
        if finding.worst and abs(self.size(pair) - self.size(finding.worst)) > 1e-9:
            parts.append(
                f"This is the best supported of {finding.comparisons:,} comparisons. The"
                " verdict is on"
                f" the worst, a {self.scale.noun} of {self.amount}, which is less certain:"
                f" {self._briefly(finding.worst)}."
            )
        elif finding.comparisons > 1:
            parts.append(f"This is the worst of {finding.comparisons:,} comparisons.")
        return words.joined(*parts, self.without_factors)

    @property
    def who(self) -> str:
        """Who fares worse, by how much, and out of how many."""
        return words.joined(self.gist, self.counts, self.qualifications)

    @property
    def counts(self) -> str | None:
        """The two rates with their counts, and how many cases the gap comes to."""
        if (pair := self.finding.lead) is None:
            return None
        return words.joined(self.rates(pair, self.finding.worse_off), self.people())

    @property
    def bounds(self) -> str | None:
        """What the missing outcomes leave open."""
        if self.finding.bounds is None:
            return None
        return (
            f"Depending on the missing outcomes, the {self.scale.noun} could be anything from"
            f" {self.scale.span(self.finding.bounds)}{self.scale.unit}."
        )

    @property
    def cases_needed(self) -> str | None:
        """Roughly how many test cases would give a verdict."""
        if self.finding.cases_needed_range is None:
            return None
        least, most = self.finding.cases_needed_range
        scope = self.results.scope
        if least > scope.nodes and scope.edges:
            return "At the same rates, the whole of this graph would be too small to decide it."
        return (
            f"At the same rates, roughly {least:,} to {most:,} test {self.things} would decide it;"
            f" there are {scope.split['test']:,}."
        )

    @property
    def certainty(self) -> str:
        """The interval, and how the verdict follows from it."""
        finding = self.finding
        scale = self.scale
        if finding.interval is None:
            return super().certainty
        parts = [
            super().certainty,
            self.bounds,
            "The model’s answers vary from call to call, and the range allows for that."
            if finding.call_spread
            else None,
            self.cases_needed,
        ]
        if finding.decisive and finding.decisive != finding.lead:
            firmest = self.rates(finding.decisive)
            parts.append(f"The firmest evidence of a gap is another comparison. {firmest}")
        if finding.verdict != "exceeds" and finding.chance is not None and finding.comparisons > 1:
            chance = scale.amount(finding.chance)
            parts.append(f"Chance alone would give a worst {scale.noun} of about {chance}.")
        return words.joined(*parts)
