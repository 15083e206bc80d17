"""`audit verify --rerun`, and finding a finished audit's inputs again."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from auditor.audits.opening import failure
from auditor.audits.registry import TASKS
from auditor.commands.run import Options, run
from auditor.errors import CheckFailed, InputError
from auditor.folder.digests import input_digest
from auditor.folder.facts import differences
from auditor.results.audit import FORMAT_VERSION, Audit, Manifest
from auditor.runtime.runner import Progress
from auditor.spec.loader import Request, load, require_trust, sheet_of


def audited_request(
    results: Audit, manifest: Manifest, spec: Path | None, trust_code: bool
) -> Request:
    """The spec that was audited. A file given as `spec` only says where the inputs are now."""
    if results.provenance.in_python:
        raise InputError("This audit ran on objects in memory, so its inputs cannot be read again.")
    file = (spec or Path(manifest.spec_file)).resolve()
    for each in results.provenance.inputs:
        if each.key.startswith(("data.dataset", "report.")):  # hashed on reading, or not needed
            continue
        path = file.parent / Path(each.name).expanduser()
        if not sheet_of(path)[0].exists():
            raise InputError(
                f"{each.key}: {path} is not there. Point --spec at the spec's new place."
            )
        if input_digest(path) != each.sha256:
            raise CheckFailed(f"{each.key}: {path} is not the file that was audited.")
    stored = dict(results.provenance.spec)
    if results.format_version < 3:
        stored = TASKS[results.task].old_formats.audited_spec(results)
    is_earlier = results.format_version < FORMAT_VERSION
    if is_earlier:
        stored = _as_measured_then(stored, results)
    stored["report"] = {
        "pseudonymise": results.style.pseudonymised,
        "identify": results.style.identifies,
    }
    request = replace(load(stored, folder=file.parent), file=file, checks_decisions=False)
    accounts = [each.population.left_out for each in results.findings if each.population]
    if is_earlier and not any("assumed_outcome" in each for each in accounts):
        request = replace(request, believes_outcomes=True)
    require_trust(request, trust_code)
    return request


def _as_measured_then(spec: dict[str, Any], results: Audit) -> dict[str, Any]:
    """Returns the spec with an earlier format's default criteria, and with its test cases."""
    about = spec.get("about", {})
    attested = [each for each in about.get("attested", []) if each != "unseen"]
    metrics = dict.fromkeys(each.metric for each in results.findings)
    criteria = spec.get("criteria", [{"metric": name} for name in metrics])
    return spec | {"about": about | {"attested": attested}, "criteria": criteria}


def _repeatable(results: Audit, version: int) -> dict[str, Any]:
    """An earlier format chose remedies and raised doubts by other rules."""
    if version == 3:
        whole = [each for each in results.findings if not each.is_part]
        # It allowed for factors in another way.
        own = [each.unadjusted or each for each in whole if each.subject == "submitted"]
        return {"values": [each.value for each in own]}
    if version < FORMAT_VERSION:
        return TASKS[results.task].old_formats.repeatable(results, version)
    return {name: getattr(results, name) for name in results.repeated_fields}


def rerun(
    results: Audit, manifest: Manifest, spec: Path | None, trust_code: bool, progress: Progress
) -> None:
    """Repeats the audit without the cache, and fails if its results differ."""
    import torch

    request = audited_request(results, manifest, spec, trust_code)
    torch.set_num_threads(manifest.threads)
    fresh = run(request, None, Options(cache=False, device=manifest.device, progress=progress))
    then, now = (_repeatable(each, results.format_version) for each in (results, fresh))
    if results.format_version == 3:  # it let groups set a value that are now too small to judge
        for at, each in enumerate(fresh.findings[: len(then["values"])]):
            now["values"][at] = then["values"][at] if each.not_cleared else now["values"][at]
    problems = list(differences(then, now, "results", within=1e-6))
    downloaded = [
        [i.sha256 for i in r.provenance.inputs if i.key == "data.dataset"] for r in (results, fresh)
    ]
    if downloaded[0] != downloaded[1]:
        problems.insert(0, "the downloaded dataset is not the one that was audited")
    if problems and fresh.provenance.versions != results.provenance.versions:
        problems.insert(0, "library versions differ from the manifest's, which can change training")
    if problems:
        raise failure(
            problems,
            "Repeating the audit gave other results. Another kind of processor can cause that, so"
            " repeat it where it first ran before you doubt the report. What differs",
        )
