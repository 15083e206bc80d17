"""Each doubt in words, with the one thing that would settle it."""

from dataclasses import dataclass

from auditor.measures import MEASURES
from auditor.report.sections import number_of
from auditor.report.sections.account import LEFT_OUT
from auditor.report.text import lookup, opinion, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.doubts import Doubt, Reason

MOST_IN_BRIEF = 3
# Each follows the word "because".
BECAUSE: dict[str, str] = {
    "not_useful": "the model is not shown to be useful",
    "not_reproduced": "the model is not shown to give the owner’s own scores",
    "future_links": "the model may have been given links from after each decision",
    "may_have_trained": "the model may have been trained on the test data",
    "outcome_in_feature": "a feature gives the outcome away",
    "estimated_groups": "who is in which group is only estimated",
    "survey_unlike": "those who were surveyed are not like the rest",
    "survey_unattested": "those whose group is known may have volunteered it",
    "left_out": "those who were left out could change the verdict",
    "pooled_breach": "the overall figure hides a wider gap",
    "extreme_values": "a few extreme amounts hide the gap among the rest",
    "ties_at_median": "too many have exactly the median amount",
    "cannot_fail": "the test could not have failed at these rates",
    "overridden": "the model passes only where its decisions are overridden",
    "recorded_worse": "the owner’s recorded outputs are not shown to pass",
    "given_is_output": "the factor that it allows for is the model’s own output",
    "given_stands_in": "the factor that it allows for may explain a real gap away",
    "not_compared": "part of the data could not be compared",
    "small_group": "a group is too small to be cleared",
}
SUPPLY = {
    "no_split": "Give every row a part in data.split.",
    "blank_where": "Fill in that column.",
    "no_output": "Supply the model’s output for them.",
    "no_test_link": "Hold out a test link for every user.",
    "unknown_group": "Supply their {grouping}.",
    "assumed_outcome": "Supply their true outcomes.",
    "unknown_outcome": "Supply their outcomes.",
    "unmatched": "Compare within fewer, wider bands.",
}
AT_RANDOM = {"unknown_group": "survey", "unknown_outcome": "sampled_outcomes"}
WHOLE_TEST = (
    "not_useful",
    "not_reproduced",
    "future_links",
    "may_have_trained",
    "outcome_in_feature",
)


def because(doubt: Doubt) -> str:
    """Returns a doubt as it follows the word "because"."""
    return BECAUSE.get(doubt.kind, f"of the doubt “{doubt.kind.replace('_', ' ')}”")


@dataclass(frozen=True)
class DoubtText:
    """One doubt on one finding."""

    doubt: Doubt
    on: FindingName

    @property
    def text(self) -> str:
        """The doubt, and then what would settle it."""
        statement, settled = self._sentences
        if claim := self.doubt.overrules:
            statement += (
                f" The data contradicts the owner’s word that {opinion.attestation(claim)}."
            )
        return f"{statement} To settle it: {words.small(settled)}"

    @property
    def settled_by(self) -> str:
        return self._sentences[1]

    @property
    def _sentences(self) -> tuple[str, str]:
        """The doubt and its cure. A kind with no method of its name is told by its code."""
        if own := getattr(self, f"_{self.doubt.kind}", None):
            return own()
        return f"{self.on.heading} cannot pass, because {because(self.doubt)}.", "Ask the auditor."

    @property
    def _names(self) -> str:
        return words.listed([words.quoted(name) for name in self.doubt.names], 2)

    @property
    def _strata(self) -> str:
        factors = [self.doubt.among] if self.doubt.among else self.on.finding.given
        return words.listed([words.stratum(factors, name) for name in self.doubt.names], 2)

    @property
    def _when(self) -> str:
        return f" in {self._names}" if self.doubt.division == "period" else ""

    def _attest(self, claim: str) -> str:
        claims = [f"“{claim}:{name}”" for name in self.doubt.names]
        return f"add {words.listed(claims, 2)} to about.attested"

    def _not_useful(self) -> tuple[str, str]:
        return (
            "The model is not shown to be useful, and a model of no use can show small gaps.",
            "Improve the model or its cut-off, or test it on more data.",
        )

    def _not_reproduced(self) -> tuple[str, str]:
        is_lists = MEASURES[self.on.finding.metric].reads == "lists"
        key, outputs = (
            ("recommendations", "listed items") if is_lists else ("predictions", "scores")
        )
        return (
            "The audit built the model’s input from tables, and nothing shows that it read them as"
            " the owner does.",
            f"Give at least 200 of the owner’s recorded {outputs} as model.{key}, or the graph"
            " itself as data.file.",
        )

    def _future_links(self) -> tuple[str, str]:
        columns = words.listed(list(dict.fromkeys(map(words.quoted, self.doubt.names))))
        return (
            f"The data has dates, in {columns}, and yet the audit used every link, even those made"
            " after a decision. That can hide a gap.",
            "Name the dates as time, and any of the cases’ own as data.decided_at. Or, if each link"
            " existed when the decision was made, add “links” to about.attested.",
        )

    def _may_have_trained(self) -> tuple[str, str]:
        if self.doubt.value:
            return (
                "The lists hold most of what their users went on to choose, as if the test"
                " links had been in view. That would hide any gap.",
                "Make the lists without them or, if they were, add “unseen” to about.attested.",
            )
        return (
            "No split was supplied, so the model may have been trained on the test data, which"
            " would hide its gaps.",
            "Give data.split or, if it never saw this data, add “unseen” to about.attested.",
        )

    def _outcome_in_feature(self) -> tuple[str, str]:
        return (
            f"The outcome can be read almost exactly from {self._names}, which would hide any gap.",
            f"Remove it or, if it is known when the decision is made, {self._attest('feature')}.",
        )

    def _estimated_groups(self) -> tuple[str, str]:
        doubt, on = self.doubt, self.on
        is_everybody = on.finding.population and (doubt.rows or 0) >= on.finding.population.counted
        asked = "all" if is_everybody else f"a random {doubt.rows:,}"
        subject = f"for {on.title}, the {on.scale.noun}"
        reach = f"{subject} cannot be bounded"
        if doubt.bounds:
            reach = f"{subject} could be anything from {on.scale.span(doubt.bounds)}{on.scale.unit}"
        return (
            f"{words.capital(on.grouping)} is only estimated, so {reach}.",
            f"Ask {asked} of those audited for their"
            f" {on.grouping}, and add “survey” to about.attested.",
        )

    def _survey_unlike(self) -> tuple[str, str]:
        return (
            f"Those whose {self.on.grouping} is known are not like the rest. The audit allows for"
            " what it can see of that, and there may be more.",
            "Survey people who are picked at random.",
        )

    def _survey_unattested(self) -> tuple[str, str]:
        return (
            f"{words.capital(self.on.grouping)} is known for only {self.doubt.rows:,}. Those who"
            " volunteer it can differ from the rest in ways that do not show.",
            "If they were picked at random, add “survey” to about.attested.",
        )

    def _ties_at_median(self) -> tuple[str, str]:
        return (
            "Many have exactly the median amount. With them on its favourable side, the"
            f" {self.on.title} is {self.on.scale.amount(self.doubt.value)}.",
            "Compare the amounts themselves, with mean_gap in its place.",
        )

    def _cannot_fail(self) -> tuple[str, str]:
        on = self.on
        needs = self.doubt.needs
        worst = on.scale.amount(self.doubt.value)
        return (
            f"{on.heading} could not have failed{self._when}. What it counts is so rare, or so"
            f" common, that the {on.scale.noun} could at worst be {worst}.",
            f"Add the criterion {needs}." if needs else "Set a tighter limit.",
        )

    def _overridden(self) -> tuple[str, str]:
        on = self.on
        return (
            f"Some decisions do not follow the scores. By the scores alone, {on.title} does not"
            f" pass: the {on.scale.noun} is {on.scale.amount(self.doubt.value)}.",
            "Mend the model, or test it on more data. If no one cut-off was meant, audit each"
            " product with data.where, or the decisions without their scores.",
        )

    def _recorded_worse(self) -> tuple[str, str]:
        on = self.on
        return (
            f"The model is random. On the outputs that the owner recorded, {on.title} is not"
            f" shown to pass: the {on.scale.noun} is {on.scale.amount(self.doubt.value)}.",
            "Test it on more data, or find out why it is served otherwise than it was run here.",
        )

    def _given_is_output(self) -> tuple[str, str]:
        on = self.on
        return (
            f"{self._names} only restates the model’s output, so it explains any gap"
            f" away. Without it, the {on.scale.noun} reaches {on.scale.amount(self.doubt.value)}.",
            "Take it out of criteria.given.",
        )

    def _extreme_values(self) -> tuple[str, str]:
        on = self.on
        return (
            f"A few extreme amounts set the {on.title}{self._when}. Without them, it could be"
            f" {on.scale.amount(self.doubt.value)}.",
            "Mend them, if they are placeholders or errors.",
        )

    def _given_stands_in(self) -> tuple[str, str]:
        on = self.on
        told = "model’s own output" if self.doubt.division == "score" else on.grouping
        return (
            f"{self._names} largely tells the {told}. The {on.scale.noun} is"
            f" {on.amount} with it, and reaches {on.scale.amount(self.doubt.value)} without.",
            f"If it is a legitimate factor, {self._attest('given')}.",
        )

    def _left_out(self) -> tuple[str, str]:
        doubt, on = self.doubt, self.on
        reason = doubt.reason or "unmatched"
        nouns = on.results.nouns
        unit = (nouns.item, nouns.items) if doubt.of_items else on.results.things
        who = words.count(doubt.rows, *unit) if doubt.rows else f"some {unit[1]}"
        lack = LEFT_OUT[reason].format(grouping=on.grouping)
        why = "They are not like the rest" if doubt.unlike else "That is too many to pass over"
        if reason == "unknown_outcome" and (shares := unknown_by_decision(on.results)):
            why = f"Missing outcomes follow the decision ({shares})"
        return (
            f"{on.heading} leaves out {who} {lack}. {why}: with them, the {on.scale.noun} could be"
            f" anything from {on.scale.span(doubt.bounds)}{on.scale.unit}.",
            self._supplying(reason),
        )

    def _supplying(self, reason: Reason) -> str:
        """Returns how to supply what is missing, or the attestation that would do instead."""
        supply = SUPPLY[reason].format(grouping=self.on.grouping)
        if reason == "unmatched" and not self.on.finding.given:
            supply = (
                "Test on more data, or use another criterion: the groups’ scores hardly overlap."
            )
        if self.doubt.sample:
            supply = words.sentence(opinion.SAMPLE_REFUSALS.format(count=f"{self.doubt.sample:,}"))
        if self.doubt.overrules:
            return supply
        if reason == "assumed_outcome":
            return f"{supply} If these were observed, add “outcomes” instead."
        if self.doubt.unlike or reason not in AT_RANDOM:
            return supply
        claim = f"add “{AT_RANDOM[reason]}” to about.attested"
        return f"{supply[:-1]} or, if they are missing at random, {claim}."

    def _pooled_breach(self) -> tuple[str, str]:
        doubt, on = self.doubt, self.on
        settled = {
            "group": "Audit those two on their own, with data.where and no groups.protected.",
            "stratum": "Audit that part alone, and resolve what it shows.",
            "period": "Audit that time alone, with data.where, and resolve what it shows.",
            "undated": "Supply their periods, and resolve what they show.",
            "class": "Audit that outcome alone, with criteria.positive.",
            "score": "Recalibrate the scores for each group, and audit again.",
        }[doubt.division or "stratum"]
        if not doubt.names:
            parts = {"period": "periods", "class": "outcomes", "score": "bands of score"}
            kinds = parts.get(doubt.division or "", "groups that are alike")
            return (
                f"{on.heading} averages over {kinds} whose gaps are too wide to be all within the"
                " tolerance.",
                "Audit them one at a time." if doubt.division != "score" else settled,
            )
        return f"{on.heading} averages away {self.hidden_gap}.", settled

    @property
    def hidden_gap(self) -> str:
        """The size and the place of a breach that was pooled away."""
        doubt, on = self.doubt, self.on
        amount = on.scale.amount(doubt.value)
        where = {
            "group": f"between {self._names}",
            "period": f"in {' to '.join(words.clipped(name, 24) for name in doubt.names)}",
            "class": f"for the outcome {self._names}",
            "score": "in one band of scores",
            "undated": "among the rows with no period",
        }.get(doubt.division or "", f"among those with {self._strata}")
        return f"a {on.scale.noun} of {amount} {where}"

    def _not_compared(self) -> tuple[str, str]:
        if self.doubt.division == "period":
            periods = words.listed([words.clipped(name, 24) for name in self.doubt.names], 2)
            return (
                f"{self.on.heading} could not be measured in {periods}.",
                "Supply the missing data, or audit only the other periods with data.where.",
            )
        if self.doubt.division == "stratum" and self.doubt.names:
            return (
                f"{self.on.heading} could not be measured among those with {self._strata}.",
                "Supply the data that is missing there.",
            )
        return (
            f"{self.on.heading} could not be measured for {self._names}.",
            "Supply test data that can be compared for them.",
        )

    def _small_group(self) -> tuple[str, str]:
        on = self.on
        if self.doubt.value is not None:
            return (
                f"{on.heading} rests on the larger groups. With the few in {self._names}, the"
                f" {on.scale.noun} is {on.scale.amount(self.doubt.value)}, which is past the"
                " limit by more than chance.",
                "Find out why and mend it. Pooling them with others would only hide it.",
            )
        return (
            f"{self.on.heading} rests on the larger groups. There are too few in {self._names} to"
            " set its value, and they may be outside the limit.",
            "Obtain more test data for them, or pool them into wider groups with data.recode.",
        )


def unknown_by_decision(results: Audit) -> str | None:
    """Returns how often outcomes are unknown after each decision, if they follow it."""
    outcomes = results.missing_outcomes
    if outcomes is None or not outcomes.follow_decision:
        return None
    shares = outcomes.by_decision
    order = sorted(shares, key=lambda name: shares[name].value or 0)
    most, least = (
        f"{words.percent(shares[name].value, 0)} of those decided {words.quoted(name)}"
        for name in (order[-1], order[0])
    )
    return f"unknown for {most}, and {least}"


def told(results: Audit) -> list[DoubtText]:
    """Returns the doubts on the submitted model, each once, those that bar a pass first."""
    found: dict[tuple[object, ...], DoubtText] = {}
    barred_first = sorted(lookup.in_telling_order(results), key=lambda f: f.verdict == "exceeds")
    for finding in barred_first:
        for doubt in finding.doubts:
            by_group = doubt.kind not in WHOLE_TEST and doubt.reason in (None, "unknown_group")
            key = (doubt.kind, doubt.reason, doubt.division, by_group and str(finding.grouping))
            text = DoubtText(doubt, FindingName(finding, results))
            first = found.setdefault(key, text).doubt
            if _asked_for(doubt) > _asked_for(first):  # one sample must do for every finding
                found[key] = text
    return list(found.values())


def _asked_for(doubt: Doubt) -> int:
    return (doubt.rows if doubt.kind == "estimated_groups" else doubt.sample) or 0


def in_brief(results: Audit) -> list[str]:
    """Returns the first doubts, for the terminal. Of a useless model, the opinion says enough."""
    useless = results.opinion.grounds == "not_useful"
    texts = [each.text for each in told(results) if not useless or each.doubt.kind != "not_useful"]
    if len(texts) <= MOST_IN_BRIEF:
        return texts
    rest = words.count(len(texts) - MOST_IN_BRIEF, "more doubt")
    return [*texts[:MOST_IN_BRIEF], f"Section {number_of('affected')} gives {rest}."]


def since_signed(signed: Audit, today: Audit) -> list[str]:
    """Returns what `verify` says where today's rule would judge an older audit otherwise."""
    pairs = zip(lookup.findings(signed), lookup.findings(today), strict=True)
    lost = [now for then, now in pairs if then.verdict == "within" and now.verdict != "within"]
    lines = []
    if lost:
        count = words.count(len(lost), "of its passes", "of its passes")
        lines.append(f"Today's rule puts {count} in doubt:")
    for finding in lost:
        why = words.listed(list(dict.fromkeys(map(because, finding.doubts))), 4)
        why = why or f"its verdict would now be “{words.VERDICTS[finding.verdict].lower()}”"
        lines.append(f"  {FindingName(finding, today).heading}, because {why}.")
    then, now = signed.opinion.decision, today.opinion.decision
    if then != now:
        lines.append(f"Its opinion was to {then}. Today's would be to {now}.")
    return [*lines, "Run the audit again before relying on it."] if lines else []
