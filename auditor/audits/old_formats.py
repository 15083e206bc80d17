"""What a task does with folders from earlier releases. A task that is new has none."""

from pathlib import Path
from typing import Any, Generic

from auditor.results.audit import AnyAudit
from auditor.results.doubts import Doubt
from auditor.results.findings import Finding
from auditor.tasks.signature import InputSignature


class OldFormats(Generic[AnyAudit]):
    """Each method is given results of format 1 or 2. `migration` has what format 3 needs too."""

    def migrated(self, results: AnyAudit) -> AnyAudit:
        """The results with every field that today's report reads. No stored figure changes."""
        in_python = results.provenance.command.startswith("auditor.run")
        provenance = results.provenance.model_copy(update={"in_python": in_python})
        findings = [
            each.model_copy(update={"doubts": self.warned_of(results, each)})
            for each in results.findings
        ]
        return results.model_copy(update={"findings": findings, "provenance": provenance})

    def warned_of(self, results: AnyAudit, finding: Finding) -> list[Doubt]:
        """What that report gave as warnings, to stand beside the verdict as it was signed."""
        return []

    def signature(self, folder: Path, results: AnyAudit) -> InputSignature:
        """As much of a signature as the folder shows."""
        return InputSignature()

    def audited_spec(self, results: AnyAudit) -> dict[str, Any]:
        """The stored spec, with the keys under which today's audit does what that one did."""
        spec = results.provenance.spec
        data = dict(spec["data"])
        model = spec.get("model", {}) | {"untrained": True}
        if "nodes" in data:
            data["repeated_links"] = "merge"
        if isinstance(data.get("edges"), dict):
            model["relations"] = list(data["edges"])
        return spec | {"data": data, "model": model}

    def repeatable(self, results: AnyAudit, version: int) -> dict[str, Any]:
        """What a rerun of that format can match: what the submitted model does for each group."""
        raise NotImplementedError

    def cautions(self, results: AnyAudit) -> list[str]:
        """What `verify` must add when it passes the folder."""
        return [
            "It is in format 2, so its findings were checked by the rules of that release. A rerun"
            " repeats only the submitted model's results."
        ]
