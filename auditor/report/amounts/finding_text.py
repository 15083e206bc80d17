"""What a finding on amounts means, in words."""

from auditor.report.figures import marks
from auditor.report.layout.blocks import Chart
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.amounts import AmountResults
from auditor.results.scope import GroupingProfile

TITLES = {
    "amount": "The mean amount that the model gives",
    "error": "How far the model is above the true amount, on average",
    "error_size": "How far the model is from the true amount, on average",
    "cost": "The true amount, for every 100 that the model gives",
    "favoured": "How many are on the favourable side of the median amount",
}
ASKS = {
    "amount": "the amounts given",
    "error": "who is over- or underrated",
    "error_size": "the size of the errors",
    "cost": "true against given amounts",
    "favoured": "who is in the better half",
}


def in_unit(results: AmountResults) -> words.ValueFormat:
    return words.ValueFormat(False, "amount", results.about.unit)


class AmountFinding(FindingName[AmountResults]):
    @property
    def profile(self) -> GroupingProfile:
        return words.profile_of(self.results.scope, self.finding.grouping)

    @property
    def means(self) -> dict[str, float]:
        """The two groups' means as they were compared, the one that is worse off first."""
        if (pair := self.finding.lead) is None:
            return {}
        values = pair.adjusted or (pair.low_rate.value or 0, pair.high_rate.value or 0)
        both = list(zip((pair.low, pair.high), values, strict=True))
        return dict(both if self.finding.worse_off == pair.low else both[::-1])

    def _figure(self, value: float) -> str:
        assert self.finding.lead is not None
        kind = self.finding.lead.kind
        if kind == "cost":
            return f"{100 * value:.0f}"
        return (
            words.in_100(min(max(value, 0), 1))
            if kind == "favoured"
            else in_unit(self.results).amount(value, signed=kind == "error")
        )

    @property
    def who(self) -> str:
        finding = self.finding
        if finding.lead is None:
            return f"This cannot be said: {finding.reason}."
        (first, own), (second, theirs) = self.means.items()
        these, those = self.members(first), self.members(second)
        money = in_unit(self.results).amount
        alike = f" with the same {self.strata}" if finding.given else ""

        def off(error: float) -> str:
            return f"{money(abs(error))} too {'high' if error >= 0 else 'low'}"

        told = {
            "amount": (
                f"on average, the amount for {these} is {money(abs(own - theirs))}"
                f" {'higher' if own > theirs else 'lower'} than for {those}{alike}."
            ),
            "error": (
                f"on average, the model is {off(own)} for {these}, and {off(theirs)} for"
                f" {those}{alike}."
            ),
            "error_size": (
                f"the model misses the true amount by {money(own)} on average for {these}, and by"
                f" {money(theirs)} for {those}{alike}."
            ),
            "cost": (
                f"for every 100 that the model gives, the true amount is {100 * own:.0f} for"
                f" {these}, and {100 * theirs:.0f} for {those}{alike}."
            ),
            "favoured": (
                f"among {these}, {self._figure(own)} are on the favourable side of the median"
                f" amount. Among {those}{alike} it is {self._figure(theirs)}."
            ),
        }[finding.lead.kind]
        when = f"in {lookup.part(finding)}, " if finding.is_part else ""
        side = self.results.model.favourable
        loses = (
            finding.decisive and finding.worse_off == first and finding.lead.kind != "error_size"
        )
        return words.joined(
            words.capital(when + told),
            f"A {side} amount is better for them, so {these} lose out." if side and loses else None,
            None if finding.decisive else "The difference could be chance.",
        )

    @property
    def in_a_clause(self) -> str | None:
        worse = self.finding.worse_off
        return worse and f"{words.capital(self.members(worse))} fare worse"

    @property
    def chart(self) -> Chart | None:
        if (pair := self.finding.lead) is None:
            return None
        longest = max(map(abs, self.means.values())) or 1
        tones = ("harm" if self.finding.verdict == "exceeds" else "neutral", "neutral")
        tiles = [
            marks.amount_tile(
                words.group(name, self.profile), self._figure(mean), abs(mean) / longest, tone
            )
            for (name, mean), tone in zip(self.means.items(), tones, strict=True)
        ]
        return Chart(TITLES[pair.kind] + (", like for like" if pair.adjusted else ""), tiles)
