"""Checking an audit folder from its own files alone."""

import hashlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from auditor.folder import lists, old_formats
from auditor.folder.digests import RESULTS
from auditor.folder.opening import failure, open_folder
from auditor.folder.predictions import read_predictions
from auditor.folder.tables import read_csv
from auditor.models.model import Outputs
from auditor.results.audit import Audit, Manifest, Results
from auditor.results.findings import Change
from auditor.results.lists import ListResults
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.record import Subject
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics.rates import accuracy
from auditor.statistics.usefulness import usefulness
from auditor.tasks.classification import findings
from auditor.tasks.classification.held_out import HeldOut
from auditor.tasks.classification.scope import is_useless

RESAMPLING_ERROR = 0.25  # of an interval's width: draws differ with row order and NumPy's version


def verify(folder: Path) -> tuple[Audit, Manifest]:
    """The records of a folder whose digests hold and whose evidence gives its findings."""
    results, manifest, problems = open_folder(folder)
    try:
        problems += _pdf_problems(folder, results)
        problems += RECOMPUTING[results.task](folder, results)
    except (KeyError, ValueError, IndexError, OSError, StopIteration) as error:
        problems.append(f"{results.required_files[0]} does not fit {RESULTS} ({error})")
    if problems:
        raise failure(problems, f"{folder} does not verify")
    return results, manifest


def differences(stored: Any, fresh: Any, where: str, within: float = 1e-9) -> Iterator[str]:
    """Each stored value that the fresh ones do not match."""
    sequences = isinstance(stored, list | tuple) and isinstance(fresh, list | tuple)
    numbers = isinstance(stored, float) and isinstance(fresh, float)
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in stored:
            yield from differences(stored[key], fresh.get(key), f"{where}.{key}", within)
    elif sequences and len(stored) == len(fresh):
        for at, (old, new) in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(old, new, f"{where}[{at}]", within)
    elif stored != fresh and not (numbers and math.isclose(stored, fresh, abs_tol=within)):
        yield f"{where} is {str(stored)[:60]} in {RESULTS}, but comes out as {str(fresh)[:60]}"


def _pdf_problems(folder: Path, results: Audit) -> list[str]:
    """The PDF holds the audit id, so the id cannot cover it. It must carry this audit's results."""
    if not (folder / "report.pdf").is_file():
        return []
    import pypdf

    try:
        pdf = pypdf.PdfReader(folder / "report.pdf")
        attached = pdf.attachments[RESULTS]
        keywords = str(pdf.metadata.get("/Keywords", "")) if pdf.metadata else ""
    except (pypdf.errors.PyPdfError, KeyError, ValueError, TypeError, AttributeError):
        return ["report.pdf cannot be read, or does not carry the results"]
    if attached != [(folder / RESULTS).read_bytes()]:
        return ["report.pdf carries other results than this folder's"]
    html = hashlib.sha256((folder / "report.html").read_bytes()).hexdigest()
    if results.format_version > 1 and html not in keywords:
        return ["report.pdf was not made from this report.html"]
    return []


def _recomputed(folder: Path, results: Results) -> Iterator[str]:
    held_out, changed = read_predictions(folder, results)
    yield from _findings(results, held_out, changed)
    fresh = [each.model_dump() for each in findings.rates(held_out, changed)]
    stored = [each.model_dump() for each in results.rates]
    yield from differences(
        stored, old_formats.as_computed_then(fresh, results.format_version), "rates"
    )
    yield from _model(results, held_out)
    yield from _accuracies(results, held_out, changed)
    if isinstance(results.mitigation, Mitigation):
        removed = len(read_csv(folder / "evidence/removed_edges.csv"))
        yield from differences(results.mitigation.removed, removed, "mitigation.removed")


def _findings(
    results: Results, held_out: HeldOut, changed: dict[Subject, Outputs]
) -> Iterator[str]:
    version = results.format_version
    submitted = [
        findings.finding_on(held_out.cases, held_out.outputs, each, spread=stored.call_spread)
        for each, stored in zip(held_out.requirements, results.findings, strict=False)
    ]
    in_sample = (
        isinstance(results.mitigation, Mitigation) and results.mitigation.protocol == "paper"
    )
    others = findings.changed_findings(held_out, submitted, changed, mask_in_sample=in_sample)
    recomputed = [*submitted, *others, *findings.period_findings(held_out)]
    yield from differences(len(results.findings), len(recomputed), "the number of findings")
    fields = old_formats.FINDING_FIELDS if version == 1 else None
    for at, (stored, fresh) in enumerate(zip(results.findings, recomputed, strict=False)):
        values = old_formats.as_computed_then(fresh.model_dump(), version)
        yield from differences(
            stored.model_dump(include=fields, exclude={"chance", "change"}),
            values,
            f"findings[{at}]",
        )
        yield from _change(stored.change, fresh.change, f"findings[{at}].change")
    requirement = held_out.requirements[results.leading]
    if trend := findings.trend_of(held_out, requirement, submitted[results.leading]):
        yield from differences(
            results.trend and results.trend.model_dump(), trend.model_dump(), "trend"
        )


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
    right = old_formats.as_computed_then(accuracy(sample).model_dump(), results.format_version)
    yield from differences(model.accuracy.model_dump(), right, "model.accuracy")
    known = sample.labelled()
    if len(known) and known.weights is None:
        commonest = max((known.labels == label).sum() for label in range(len(known.classes)))
        no_better = bool(right["count"] <= commonest)
        yield from differences(
            model.no_better_than_commonest, no_better, "model.no_better_than_commonest"
        )
    if results.format_version > 1:
        useful = usefulness(sample, UsefulnessSpec(**results.provenance.spec.get("useful_if", {})))
        stored = model.usefulness and model.usefulness.model_dump()
        yield from differences(stored, useful and useful.model_dump(), "model.usefulness")
        yield from differences(
            model.useless, is_useless(sample, useful is None or useful.useful), "model.useless"
        )


def _accuracies(
    results: Results, held_out: HeldOut, changed: dict[Subject, Outputs]
) -> Iterator[str]:
    """Those that the report gives for the changed systems."""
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
    for subject, value in stated.items():
        outputs = changed[subject]
        fresh = held_out.cases_for(outputs).sample(outputs, held_out.primary).accuracy
        yield from differences(value, fresh, f"the {subject} model’s accuracy")


def _recomputed_lists(folder: Path, results: ListResults) -> Iterator[str]:
    for stored, fresh, where in lists.recomputed(folder, results):
        yield from differences(stored, fresh, where)


# For each task, the ways in which its results differ from what their evidence gives.
RECOMPUTING: dict[str, Callable[[Path, Any], Iterator[str]]] = {
    "classification": _recomputed,
    "recommendation": _recomputed_lists,
}
