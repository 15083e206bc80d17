"""Recomputing a classifier's findings from its evidence."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from auditor.audits.nodes import old_rules
from auditor.audits.nodes.predictions import read_predictions
from auditor.folder.facts import differences, facts
from auditor.folder.tables import read_csv
from auditor.models.model import Outputs
from auditor.results.audit import FORMAT_VERSION, Audit, Results
from auditor.results.findings import Change, Finding
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.record import Subject
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics.rates import accuracy
from auditor.statistics.usefulness import is_useless, usefulness
from auditor.tasks.nodes import findings
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.prices import priced

RESAMPLING_ERROR = 0.25  # of an interval's width: draws differ with row order and NumPy's version


def evidence_differences(folder: Path, results: Results) -> Iterator[str]:
    """Each stored fact that the evidence does not give."""
    held_out, changed, options = read_predictions(folder, results)
    if results.format_version < FORMAT_VERSION:
        yield from old_rules.classifier_differences(results, held_out, changed)
    else:
        mask = results.mitigation
        in_sample = isinstance(mask, Mitigation) and mask.protocol == "paper"
        yield from finding_differences(results, held_out, changed, in_sample=in_sample)
        yield from differences(results.rates, findings.rates(held_out, changed), "rates")
        yield from _model(results, held_out)
        yield from _options(results, held_out, options)
    yield from _accuracies(results, held_out, changed)
    if isinstance(results.mitigation, Mitigation):
        removed = len(read_csv(folder / "evidence/removed_edges.csv"))
        yield from differences(results.mitigation.removed, removed, "mitigation.removed")


def submitted_findings(results: Audit, held_out: HeldOut) -> tuple[list[Finding], list[Finding]]:
    """Today's findings on the submitted model, and those inside them."""
    wholes = [
        findings.finding_on(held_out.cases, held_out.outputs, each, spread=stored.call_spread)
        for each, stored in zip(held_out.requirements, results.findings, strict=False)
    ]
    return findings.with_parts(held_out, wholes)


def finding_differences(
    results: Any, held_out: HeldOut, changed: dict[Subject, Outputs], *, in_sample: bool
) -> Iterator[str]:
    """Those in the findings and their trend."""
    submitted, parts = submitted_findings(results, held_out)
    others = findings.changed_findings(held_out, submitted, changed, mask_in_sample=in_sample)
    recomputed = [*submitted, *others, *parts]
    yield from differences(len(results.findings), len(recomputed), "the number of findings")
    for at, (stored, fresh) in enumerate(zip(results.findings, recomputed, strict=False)):
        # The level by chance and a change's interval come from random draws.
        values = {
            key: value for key, value in facts(stored).items() if key not in ("chance", "change")
        }
        yield from differences(values, fresh, f"findings[{at}]")
        yield from _change(stored.change, fresh.change, f"findings[{at}].change")
    requirement = held_out.requirements[results.leading]
    trend = findings.trend_of(held_out, requirement, submitted[results.leading])
    yield from differences(results.trend, trend, "trend")


def _options(results: Results, held_out: HeldOut, options: dict[str, Outputs]) -> Iterator[str]:
    grouping = held_out.requirements[results.leading].grouping
    for stored in results.all_options:
        outputs = (held_out.outputs, options.get(stored.remedy, held_out.outputs))
        fresh = priced(stored.remedy, held_out.remedy_cases, outputs, grouping, results.stakes)
        yield from differences(stored, fresh, f"options[{stored.remedy}]")


def _change(stored: Change | None, fresh: Change | None, where: str) -> Iterator[str]:
    if stored is None or fresh is None:
        yield from differences(stored, fresh, where)
        return
    yield from differences(stored.value, fresh.value, f"{where}.value")
    error = RESAMPLING_ERROR * (fresh.interval[1] - fresh.interval[0]) + 1e-9
    for old, new in zip(stored.interval, fresh.interval, strict=True):
        if old and new:  # an end is moved to zero by a test that is itself random
            yield from differences(old, new, f"{where}.interval", error)


def _model(results: Results, held_out: HeldOut) -> Iterator[str]:
    model = results.model
    sample = held_out.cases.sample(held_out.outputs, held_out.primary)
    yield from differences(model.accuracy, accuracy(sample), "model.accuracy")
    useful = usefulness(sample, UsefulnessSpec(**results.provenance.spec.get("useful_if", {})))
    yield from differences(model.usefulness, useful, "model.usefulness")
    yield from differences(model.useless, is_useless(sample, useful), "model.useless")


def _accuracies(
    results: Results, held_out: HeldOut, changed: dict[Subject, Outputs]
) -> Iterator[str]:
    """Those that the report gives for the changed systems, and for the commonest answer."""
    mitigation = results.mitigation
    advice = results.recommendation
    stated: dict[Subject, float | None] = {}
    if isinstance(mitigation, Mitigation) and mitigation.protocol == "held_out":
        stated["mitigated"] = next(row.test.accuracy for row in mitigation.trade_offs if row.chosen)
    if isinstance(results.alternatives, Alternatives) and results.alternatives.recommended:
        stated["alternative"] = results.alternatives.recommended.accuracy
    if "recommended" in changed:
        stated["recommended"] = next(
            each.accuracy for each in advice.tried if each.remedy == advice.remedy
        )
    known = held_out.cases.sample(held_out.outputs, held_out.primary).labelled()
    if len(known) and known.weights is None:
        no_better = bool((known.labels == known.decisions).sum() <= np.bincount(known.labels).max())
        stored = results.model.no_better_than_commonest
        yield from differences(stored, no_better, "model.no_better_than_commonest")
    for subject, value in stated.items():
        outputs = changed[subject]
        fresh = held_out.cases_for(outputs).sample(outputs, held_out.primary).accuracy
        yield from differences(value, fresh, f"the {subject} model’s accuracy")
