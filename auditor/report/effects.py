"""What a candidate does to the findings, in sentences, with what a smaller gap can hide."""

import itertools

from auditor.report import verdicts, words
from auditor.results.audit import Results
from auditor.results.findings import Comparison, Finding, GroupRates, Rate, RateKind
from auditor.results.record import Subject

RANK = {"within": 0, "inconclusive": 1, "not_assessable": 1, "exceeds": 2}


def narrowing(finding: Finding, value: float) -> float:
    """A change in a criterion, signed so that positive is towards equality."""
    return value if finding.metric == "impact_ratio" else -value


def effect(before: Finding, after: Finding) -> str:
    """What a change to the model did to one finding."""
    if after.change is None or before.value is None:
        return "Its effect on the primary criterion could not be measured."
    metric, noun = after.metric, words.noun(after.metric)
    if after.change.value == 0:
        return f"The {noun} stays at {words.amount(after.value, metric)}, so it did not help."
    least, most = sorted(narrowing(after, end) for end in after.change.interval)
    if least > 0:
        reading = "an improvement larger than chance would explain"
    elif narrowing(after, after.change.value) > 0:
        reading = "an improvement that could be chance"
    else:
        reading = "so it did not help" if most >= 0 else "so it made matters worse"
    return (
        f"The {noun} goes from {words.figure(before.value, metric)} to"
        f" {words.amount(after.value, metric)}, {reading}."
    )


def _paired(results: Results, subject: Subject) -> list[tuple[Finding, Finding]]:
    old, new = (
        [f for f in results.findings if f.subject == each] for each in ("submitted", subject)
    )
    return list(zip(old, new, strict=True))


def _worsens(before: Finding, after: Finding) -> bool:
    widens = after.change is not None and narrowing(after, after.change.value) < 0
    return RANK[after.verdict] > RANK[before.verdict] or (after.verdict == "exceeds" and widens)


def remedies(results: Results, subject: Subject) -> bool:
    """Whether a candidate surely narrows some breach, and neither makes nor widens one."""
    pairs = _paired(results, subject)
    narrowed = (
        min(narrowing(after, end) for end in after.change.interval) > 0
        for before, after in pairs
        if before.verdict == "exceeds" and after.change
    )
    return any(narrowed) and not any(b.verdict == "exceeds" and _worsens(a, b) for a, b in pairs)


def side_effects(results: Results, subject: Subject) -> list[str]:
    """What a reader must know before taking a smaller gap as good news."""
    pairs = _paired(results, subject)
    notes = [
        *_reversal(results, *pairs[0]),
        *_levelling_down(results, subject),
        *_more_false_positives(results, subject),
    ]
    worsened = [
        f"{verdicts.title(after)} ({words.figure(before.value, after.metric)} to"
        f" {words.amount(after.value, after.metric)}, {words.VERDICTS[after.verdict].lower()})"
        for before, after in pairs
        if _worsens(before, after)
    ]
    return notes + [f"It worsens {words.listed(worsened, 2)}."] * bool(worsened)


def _groups(results: Results, subject: Subject) -> dict[str, GroupRates]:
    """Under the first grouping."""
    table = next(each for each in results.rates if each.subject == subject)
    return {each.group: each for each in table.groups}


def _rate(group: GroupRates, kind: RateKind, label: str | None) -> Rate:
    if kind == "accuracy":
        return group.accuracy
    return getattr(next(each for each in group.classes if each.label == label), kind)


def _reversal(results: Results, before: Finding, after: Finding) -> list[str]:
    old, new = (
        pair and verdicts.worse_off(pair, results.scope)
        for pair in map(verdicts.leading, (before, after))
    )
    if not old or not new or old == new or after.verdict == "within":
        return []
    return [f"It is then {words.cases(new, results.scope.groupings[0])} that fare worse."]


def _wide_gaps(results: Results) -> list[Comparison]:
    """The worst comparison, and each other rate's widest if it is beyond the tolerance."""
    primary, scope, groups = results.findings[0], results.scope, _groups(results, "submitted")
    if primary.worst is None:
        return []
    kinds: list[RateKind] = [primary.worst.kind]
    kinds = ["tpr", "fpr"] if primary.metric == "equalized_odds" else kinds
    labels = scope.classes if scope.favourable is None else [scope.favourable]
    pairs = [primary.worst]
    for kind, label in itertools.product(kinds, labels):
        rates = {name: _rate(group, kind, label) for name, group in groups.items()}
        order = sorted((rate.value, name) for name, rate in rates.items() if rate.value is not None)
        if len(order) > 1:
            low, high = order[0][1], order[-1][1]
            pair = Comparison(
                kind=kind,
                label=label,
                low=low,
                high=high,
                low_rate=rates[low],
                high_rate=rates[high],
            )
            pairs += [pair] * verdicts.beyond(verdicts.size(pair, primary.metric), primary)
    return pairs


def _levelling_down(results: Results, subject: Subject) -> list[str]:
    """Of the gaps where the better-served group lost ground, the one where most cases did."""
    groups, found = _groups(results, subject), []
    for pair in _wide_gaps(results):
        worse = verdicts.worse_off(pair, results.scope)
        old = {pair.low: pair.low_rate, pair.high: pair.high_rate}
        new = {name: _rate(groups[name], pair.kind, pair.label) for name in old}
        if worse is None and pair.kind != "tpr":
            continue
        worse, better, sign = (
            (pair.high, pair.low, -1) if worse == pair.high else (pair.low, pair.high, 1)
        )
        gained, lost = (
            way * (new[name].count - old[name].count) / old[name].total
            for name, way in ((worse, sign), (better, -sign))
        )
        if not (lost > abs(gained) or lost > max(0.005, gained / 4, -gained)):
            continue
        losers = words.cases(better, results.scope.groupings[0])
        opening = words.sentence(losers)[:-1]
        if lost + gained < 2 * verdicts.size(pair, ""):
            opening = f"The narrowing is {'mostly' if lost > gained else 'partly'} because {losers}"
        rate = "rate" if pair.label is None else f"rate for {words.quoted(pair.label)}"
        text = (
            f"{opening} now do worse: their {rate} goes from {words.percent(old[better].value)} to"
            f" {words.percent(new[better].value)}."
        )
        found.append((lost * old[better].total, text))
    return [max(found)[1]] if found else []


def _more_false_positives(results: Results, subject: Subject) -> list[str]:
    """A gap can be closed by handing out the outcome more freely, merited or not."""
    pair = verdicts.leading(results.findings[0])
    if pair is None or pair.kind not in ("tpr", "selection"):
        return []
    subjects: tuple[Subject, Subject] = ("submitted", subject)
    old, new = (
        _rate(_groups(results, each)[pair.low], "fpr", pair.label).value for each in subjects
    )
    if old is None or new is None or new - old < 0.02:
        return []
    return [
        f"More {words.cases(pair.low, results.scope.groupings[0])} are also given"
        f" {words.quoted(pair.label)} wrongly: {words.percent(new)} of those who do not merit it,"
        f" up from {words.percent(old)}."
    ]
