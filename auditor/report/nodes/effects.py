"""What a change to the model does to the findings, with what a smaller gap can hide."""

from collections.abc import Iterator
from dataclasses import dataclass

from auditor.report.nodes import records
from auditor.report.nodes.finding_text import FindingText
from auditor.report.nodes.harm import Decisions
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.record import Subject
from auditor.results.scope import GroupingProfile

RANK = {"within": 0, "inconclusive": 1, "not_assessable": 1, "exceeds": 2}
NOTICEABLE_LOSS = 0.005
NOTICEABLE_RISE = 0.02


def side_effects(results: Results, subject: Subject) -> list[str]:
    """Returns what a reader must know before taking a smaller gap as good news."""
    if results.scope.sample and subject == "mitigated":  # the rates are then of other cases
        return _on_sample(results)
    return [
        *losers(results, subject),
        *more_false_positives(results, subject),
        *_worsened(results, subject),
    ]


def _on_sample(results: Results) -> list[str]:
    """Returns the mask's harms, from changes that were measured on the same cases."""
    mask = records.mask(results)
    widened = []
    for after in lookup.findings(results, "mitigated"):
        text = FindingText(after, results)
        if after.change is None or text.scale.narrowing(after.change.value) >= 0:
            continue
        clear = max(map(text.scale.narrowing, after.change.interval)) < 0
        if clear or after.verdict == "exceeds":
            widened.append(text.title)
    worsens = [f"It worsens {words.listed(widened, 2)}."] if widened else []
    return ["All this is measured on the sample.", *(mask.harms if mask else []), *worsens]


def losers(results: Results, subject: Subject) -> list[str]:
    """Returns whether the groups changed places, and whether the better-served one lost ground."""
    return [*_reversal(results, subject), *_levelling_down(results, subject)]


def _paired(results: Results, subject: Subject) -> list[tuple[Finding, Finding]]:
    return list(zip(lookup.findings(results), lookup.findings(results, subject), strict=False))


def _worsened(results: Results, subject: Subject) -> list[str]:
    found = []
    for before, after in _paired(results, subject):
        text = FindingText(after, results)
        widens = after.change is not None and text.scale.narrowing(after.change.value) < 0
        if RANK[after.verdict] > RANK[before.verdict] or (after.verdict == "exceeds" and widens):
            was = text.scale.figure(before.value)
            found.append(f"{text.title} ({was} to {text.amount}, {text.verdict.lower()})")
    return [f"It worsens {words.listed(found, 2)}."] if found else []


def _rate(
    results: Results, subject: Subject, group: str, kind: str, label: str | None
) -> float | None:
    return records.rate(results, lookup.leading(results).grouping, subject, group, kind, label)


def _reversal(results: Results, subject: Subject) -> list[str]:
    for before, after in _paired(results, subject)[results.leading :][:1]:
        turned = before.worse_off not in (None, after.worse_off)
        if turned and after.worse_off and after.verdict != "within":
            worse = words.cases(after.worse_off, FindingText(after, results).profile)
            return [f"It is then {worse} that fare worse."]
    return []


def _levelling_down(results: Results, subject: Subject) -> list[str]:
    """Returns whether the leading gap narrows at the better-served group's cost.

    Where that is one of several outcomes, a loss in another is told as a thing apart.
    """
    finding = lookup.leading(results)
    if (pair := finding.lead) is None:
        return []
    profile = FindingText(finding, results).profile
    notes = []
    if finding.worse_off:
        better = pair.high if finding.worse_off == pair.low else pair.low
        if move := _Move.of(results, subject, pair.kind, pair.label, finding.worse_off, better):
            notes.append(move.sentence(results, profile, explains_the_gap=True))
    others = [move for move in _other_outcomes(results, subject) if move.label != pair.label]
    for move in sorted(others, key=lambda each: -each.lost)[:1]:
        notes.append(move.sentence(results, profile, explains_the_gap=False))
    return notes


def _other_outcomes(results: Results, subject: Subject) -> Iterator["_Move"]:
    """Yields each outcome with a gap past the tolerance, in which the best-served group loses."""
    finding = lookup.leading(results)
    if finding.lead is None or finding.lead.kind != "tpr" or results.scope.favourable is not None:
        return
    groups = [each.group for each in words.profile_of(results.scope, finding.grouping).groups]
    for label in results.scope.classes:
        rates = {name: _rate(results, "submitted", name, "tpr", label) for name in groups}
        order = sorted((rate, name) for name, rate in rates.items() if rate is not None)
        wide = order and order[-1][0] - order[0][0] > finding.tolerance
        if wide and (move := _Move.of(results, subject, "tpr", label, order[0][1], order[-1][1])):
            yield move


@dataclass(frozen=True)
class _Move:
    """A better-served group's loss in one rate, beside what the worse-served one `gained`."""

    kind: str
    label: str | None
    better: str
    was: float
    now: float
    lost: float
    gained: float
    gap: float

    @classmethod
    def of(
        cls,
        results: Results,
        subject: Subject,
        kind: str,
        label: str | None,
        worse: str,
        better: str,
    ) -> "_Move | None":
        """Returns None unless the loss is worth telling."""
        both: list[Subject] = ["submitted", subject]
        rates = [_rate(results, s, name, kind, label) for name in (worse, better) for s in both]
        known = [rate for rate in rates if rate is not None]
        if len(known) < len(rates):
            return None
        worse_was, worse_now, was, now = known
        sign = 1 if was > worse_was else -1
        gained = sign * (worse_now - worse_was)
        lost = sign * (was - now)
        if lost <= abs(gained) and lost <= max(NOTICEABLE_LOSS, gained / 4, -gained):
            return None
        return cls(kind, label, better, was, now, lost, gained, abs(was - worse_was))

    def sentence(
        self, results: Results, profile: GroupingProfile, *, explains_the_gap: bool
    ) -> str:
        who = words.cases(self.better, profile)
        opening = words.capital(who) if explains_the_gap else f"In another outcome, {who}"
        if explains_the_gap and self.lost + self.gained < 2 * self.gap:
            extent = "mostly" if self.lost > self.gained else "partly"
            opening = f"The gap narrows {extent} because {who}"
        if self.kind == "tpr" and self.now < self.was:
            event = f"wrongly {Decisions(results).withheld(self.label)}"
            now, was = (words.percent(1 - each) for each in (self.now, self.was))
            return f"{opening} are then {event} more often: {now}, up from {was}."
        rate = "rate" + f" on {words.quoted(self.label)}" * bool(self.label)
        moved = f"from {words.percent(self.was)} to {words.percent(self.now)}"
        return f"{opening} then do worse: their {rate} goes {moved}."


def more_false_positives(results: Results, subject: Subject) -> list[str]:
    """Returns whether the gap narrows by handing out the outcome to more who do not merit it."""
    text = FindingText(lookup.leading(results), results)
    pair = text.finding.lead
    adverse = pair is not None and results.scope.favourable not in (None, pair.label)
    if pair is None or adverse or pair.kind not in ("tpr", "selection"):
        return []
    old = _rate(results, "submitted", pair.low, "fpr", pair.label)
    new = _rate(results, subject, pair.low, "fpr", pair.label)
    if old is None or new is None or new - old < NOTICEABLE_RISE:
        return []
    return [
        f"More {words.cases(pair.low, text.profile)} are also given {words.quoted(pair.label)}"
        f" wrongly: {words.percent(new)} of those who do not merit it, up from"
        f" {words.percent(old)}."
    ]
