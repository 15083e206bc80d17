"""What changed between two audits, as Markdown."""

from collections.abc import Iterator
from typing import Any

from auditor.errors import InputError
from auditor.report.documents.html import markdown
from auditor.report.tasks import report_of
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.aliases import private
from auditor.results.audit import Audit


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


def _worse_off(text: FindingName | None) -> str | None:
    if text is None or text.finding.worse_off is None:
        return None
    return words.group(text.finding.worse_off, text.profile)


def _cell(text: FindingName | None) -> str:
    if text is None:
        return "not audited"
    if text.finding.value is None:
        return text.verdict.lower()
    cell = f"{text.amount} ({text.span}), {text.verdict.lower()}"
    worse = _worse_off(text)
    return f"{cell}; worse off: {markdown(worse)}" if worse else cell


def _change(was: FindingName | None, now: FindingName | None) -> str:
    if was is None or now is None:
        if was and was.finding.is_part:  # such a finding is made only while it is the worst part
            return "no longer singled out"
        return "added" if now else "**dropped**"
    old = was.finding
    new = now.finding
    parts = []
    if old.value is not None and new.value is not None:
        same = old.value == new.value
        parts.append("none" if same else now.scale.amount(new.value - old.value, signed=True))
    if old.verdict != new.verdict:
        parts.append("**verdict changed**")
    if old.tolerance != new.tolerance:
        parts.append(f"**limit changed** from {old.tolerance:g} to {new.tolerance:g}")
    worse = {_worse_off(was), _worse_off(now)}
    if len(worse - {None}) == 2:
        parts.append("**another group is worse off**")
    return "; ".join(parts) or "none"


def _settings(spec: dict[str, Any], key: str) -> dict[str, Any]:
    """Returns what is set at or under a key. A switch that is off is as good as not set."""
    under = ((name, value) for name, value in _flat(spec) if f"{name}.".startswith(f"{key}."))
    return {name: value for name, value in under if value is not False}


def _spec_changes(written: list[dict[str, Any]], shown: list[dict[str, Any]]) -> Iterator[str]:
    """Finds the changes in two specs as written, and tells them as documents may show them."""
    old, new = (dict(_flat(spec)) for spec in shown)
    for key in old | new:
        if _settings(written[0], key) == _settings(written[1], key):
            continue
        was, now = (spec.get(key, "not set") for spec in (old, new))
        yield f"{key}: a withheld part changed." if was == now else f"{key}: {was} became {now}."


def _context(old: Audit, new: Audit, written: list[dict[str, Any]]) -> list[str]:
    inputs = [
        {(i.key, i.name if i.key == "data.dataset" else ""): i.sha256 for i in r.provenance.inputs}
        for r in (old, new)
    ]
    lines = report_of(new).changes(old, new)
    lines += [
        f"The {name} model is not useful, so none of its findings counts as a pass."
        for name, r in (("old", old), ("new", new))
        if r.is_useless
    ]
    lines += [
        f"The content of {key[0]} changed."
        for key in inputs[0]
        if inputs[0][key] != inputs[1].get(key, inputs[0][key])
    ]
    lines += _spec_changes(written, [each.provenance.spec for each in (old, new)])
    if old.opinion.decision != new.opinion.decision:
        lines.append(f"The opinion was {old.opinion.decision}, and is now {new.opinion.decision}.")
    remedies = [each.recommendation.remedy for each in (old, new)]
    if remedies[0] != remedies[1]:
        lines.append(f"The recommended remedy was {remedies[0]}, and is now {remedies[1]}.")
    return lines


def _by_key(results: Audit) -> dict[tuple[str, ...], FindingName]:
    """Returns the findings, but for those on single periods."""
    return {
        (f.subject, lookup.part(f), *map(str, f.subject_matter)): report_of(
            results
        ).page.finding_text(f, results)
        for f in results.findings
        if lookup.is_listed(f)
    }


def comparison(old: Audit, new: Audit) -> str:
    """Returns what changed in the inputs, the spec and each finding."""
    if old.task != new.task:
        raise InputError(f"An audit of {old.task} cannot be compared with one of {new.task}.")
    written = [each.provenance.spec for each in (old, new)]
    old, new = (private(each)[0] for each in (old, new))
    before = _by_key(old)
    after = _by_key(new)
    rows = []
    for key, text in (before | after).items():
        was = before.get(key)
        now = after.get(key)
        cells = [key[0], markdown(text.title), _cell(was), _cell(now), _change(was, now)]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(
        [
            (
                f"# Audit {markdown(old.audit_id)} ({old.about.date}) to {markdown(new.audit_id)}"
                f" ({new.about.date})\n"
            ),
            *(f"- {markdown(line)}" for line in _context(old, new, written)),
            "\n| Model | Finding | Before (95% interval) | Now (95% interval) | Change |",
            "| --- | --- | --- | --- | --- |",
            *rows,
            (
                "\nThe changes are not tested for significance. Where intervals overlap, a change"
                " may be chance."
            ),
        ]
    )
