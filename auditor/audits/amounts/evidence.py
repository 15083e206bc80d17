"""The evidence of an audit of amounts, and recomputing its findings from that."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from auditor.audits.nodes.evidence import write_representatives, write_shared
from auditor.audits.nodes.opening import NodeAudited
from auditor.audits.nodes.predictions import Predictions, rows_with
from auditor.folder.facts import differences, facts
from auditor.folder.tables import as_text, write_csv
from auditor.models.model import AmountRule, Outputs
from auditor.results.amounts import AmountResults, ErrorShift
from auditor.results.findings import Finding
from auditor.tasks.amounts.measuring import amounts_by_group
from auditor.tasks.amounts.target import Amounts
from auditor.tasks.amounts.usefulness import measured_fields
from auditor.tasks.requirement import Factors


def write_evidence(folder: Path, results: AmountResults, audited: NodeAudited) -> None:
    """Writes evidence/ for amounts."""
    columns = rows_with(audited, audited.task.outcomes, lambda name, e: {name: e.scores[:, 0]})
    write_shared(folder, results, audited, columns)
    shift = results.shift
    write_representatives(
        folder / "evidence", shift.shift if isinstance(shift, ErrorShift) else shift
    )
    rows = [(each, rank, path) for each in results.paths for rank, path in enumerate(each.paths, 1)]
    write_csv(
        folder / "evidence/paths.csv",
        {
            "node": as_text([each.node for each, _, _ in rows]),
            "rank": [rank for _, rank, _ in rows],
            "path": as_text([" > ".join(path.nodes) for _, _, path in rows]),
            "contribution": [path.contribution[0] for _, _, path in rows],
        },
    )


class AmountEvidence(Predictions[AmountResults]):
    @property
    def target(self) -> Amounts:
        return Amounts(self.results.model.favourable)

    @property
    def labels(self) -> np.ndarray:
        return self.numbers("label")

    @property
    def is_shown_useful(self) -> bool:
        return self.results.model.shown_useful

    def outputs(self, name: str) -> Outputs | None:
        return AmountRule().outputs(self.numbers(name)[:, None]) if name in self.rows else None

    def factors(self, finding: Finding) -> Factors | None:
        numeric = tuple(name in self.results.numeric_factors for name in finding.given)
        return Factors(self.factor_values(finding), numeric) if finding.given else None

    def own_differences(self) -> Iterator[str]:
        results, held_out = self.results, self.held_out
        yield from differences(results.amounts, amounts_by_group(held_out), "amounts")
        measured = measured_fields(held_out.cases, held_out.outputs)
        if results.format_version == 3:
            del measured["correlation"]
        stored = {name: facts(getattr(results.model, name)) for name in measured}
        yield from differences(stored, measured, "model")
