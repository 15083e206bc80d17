"""`audit monitor`: whether the decisions made since an audit still keep to it."""

import datetime
from pathlib import Path

from auditor.audits.kind import Shipped
from auditor.audits.registry import TASKS
from auditor.audits.verifying import verify
from auditor.commands.apply import signature_of
from auditor.commands.audited_spec import with_audited_features, with_audited_names
from auditor.errors import InputError
from auditor.folder.access import Inputs
from auditor.folder.copies import write_copies
from auditor.folder.saved_remedies import read_candidate
from auditor.report.documents.monitor import MonitorPage, monitor_documents
from auditor.report.tasks import report_of
from auditor.results.monitoring import Monitoring
from auditor.results.remedies import NO_REMEDY
from auditor.spec.loader import Request


def monitor(
    folder: Path, request: Request, remedy: str | None, out: Path, *, pdf: bool
) -> MonitorPage:
    """Writes the page and its figures to `out`. It keeps no state, so it can be run any time."""
    results, manifest = verify(folder)
    inputs = Inputs.of(request) | Inputs.of_audit(folder, manifest)
    inputs.check_apart(out / "monitor.json")
    kind = TASKS[results.task]
    if kind.monitor is None:
        raise InputError(f"audit monitor does not cover an audit of {results.task}.")
    candidate = read_candidate(folder, kind.remedies, remedy or NO_REMEDY)
    shipped = Shipped(folder, results, signature_of(folder, results), candidate)
    if candidate and candidate.reads_features and results.access == "recorded":
        request = with_audited_features(request, shipped.signature)
    found = kind.monitor(
        shipped, with_audited_names(request, results), remedy if candidate else None
    )
    date = request.spec.about.date or datetime.date.today()
    alarms = {
        "gap": any(each.raised for each in found.watched),
        "model": found.breakdowns,
        "remedy": found.adoption and not found.adoption.followed,
        "expired": results.about.expires and results.about.expires < date,
    }
    monitoring = Monitoring.model_validate(
        dict(found)
        | {
            "audit_id": results.audit_id,
            "date": date,
            "alarms": [name for name, raised in alarms.items() if raised],
            "ignored_keys": sorted({"groups", "criteria"} & request.spec.model_fields_set),
        }
    )
    page = MonitorPage(results, monitoring, report_of(results).page.finding_text)
    files = monitor_documents(page, pdf=pdf)
    write_copies(out, files, inputs)
    return page
