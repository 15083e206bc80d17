"""What changed between two audits, as Markdown."""

from collections.abc import Iterator
from typing import Any

from auditor.report import verdicts, words
from auditor.report.html import markdown
from auditor.results.audit import Results
from auditor.results.findings import Finding


def _flat(values: Any, at: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(values, dict):
        for key, value in values.items():
            yield from _flat(value, f"{at}.{key}".lstrip("."))
    elif isinstance(values, list) and values and isinstance(values[0], dict):
        for number, value in enumerate(values, 1):
            yield from _flat(value, f"{at}.{number}")
    elif isinstance(values, list):
        yield at, ", ".join(map(str, values)) or "empty"
    else:
        yield at, values


def _worse_off(finding: Finding | None, results: Results) -> str | None:
    pair = finding and verdicts.leading(finding)
    name = pair and verdicts.worse_off(pair, results.scope)
    if not finding or not name:
        return None
    return words.group(name, words.profile_of(results.scope, finding.grouping))


def _cell(finding: Finding | None, worse: str | None) -> str:
    if finding is None:
        return "not audited"
    verdict = words.VERDICTS[finding.verdict].lower()
    if finding.value is None:
        return verdict
    return (
        f"{words.amount(finding.value, finding.metric)}"
        f" ({words.interval(finding.interval, finding.metric)}), {verdict}"
    ) + f"; worse off: {markdown(worse)}" * bool(worse)


def _change(old: Finding | None, new: Finding | None) -> str:
    if old is None or new is None:
        return "added" if new else "**dropped**"
    parts = []
    if old.value is not None and new.value is not None:
        same = old.value == new.value
        parts.append(
            "none" if same else words.amount(new.value - old.value, new.metric, signed=True)
        )
    if old.verdict != new.verdict:
        parts.append("**verdict changed**")
    if old.tolerance != new.tolerance:
        parts.append(f"**tolerance changed** from {old.tolerance:g} to {new.tolerance:g}")
    return "; ".join(parts) or "none"


def _context(old: Results, new: Results) -> list[str]:
    specs = [dict(_flat(each.provenance.spec)) for each in (old, new)]
    inputs = [
        {(i.key, i.name if i.key == "data.dataset" else ""): i.sha256 for i in r.provenance.inputs}
        for r in (old, new)
    ]
    lines = [
        f"Accuracy: {words.share(old.model.accuracy)} before, {words.share(new.model.accuracy)}"
        " now."
    ]
    lines += [
        f"The {name} model is no better than always giving one answer."
        for name, r in (("old", old), ("new", new))
        if r.model.no_better_than_commonest
    ]
    lines += [
        f"The content of {key[0]} changed."
        for key in inputs[0]
        if inputs[0][key] != inputs[1].get(key, inputs[0][key])
    ]
    lines += [
        f"{key}: {specs[0].get(key, 'not set')} became {specs[1].get(key, 'not set')}."
        for key in specs[0] | specs[1]
        if specs[0].get(key) != specs[1].get(key)
    ]
    thresholds = [
        next((g.threshold for g in r.scope.groupings if g.threshold is not None), None)
        for r in (old, new)
    ]
    if None not in thresholds and thresholds[0] != thresholds[1]:
        lines.append(
            f"The degree threshold moved from {thresholds[0]:g} to {thresholds[1]:g}, so those"
            " groups differ."
        )
    return lines


def comparison(old: Results, new: Results) -> str:
    before, after = (
        {(f.subject, str(f.grouping), f.metric): f for f in r.findings} for r in (old, new)
    )
    rows = []
    for key, finding in (before | after).items():
        was, now = before.get(key), after.get(key)
        worse = _worse_off(was, old), _worse_off(now, new)
        turned = "; **another group is worse off**" * (all(worse) and worse[0] != worse[1])
        rows.append(
            f"| {finding.subject} | {markdown(verdicts.title(finding))} | {_cell(was, worse[0])} |"
            f" {_cell(now, worse[1])} | {_change(was, now)}{turned} |"
        )
    return "\n".join(
        [
            (
                f"# Audit {markdown(old.audit_id)} ({old.about.date}) to {markdown(new.audit_id)}"
                f" ({new.about.date})\n"
            ),
            *(f"- {markdown(line)}" for line in _context(old, new)),
            "\n| Model | Finding | Before (95% interval) | Now (95% interval) | Change |",
            "| --- | --- | --- | --- | --- |",
            *rows,
            (
                "\nThe changes are not tested for significance. Where intervals overlap, a change"
                " may be chance."
            ),
        ]
    )
