"""The evidence of an audit of amounts, and recomputing its findings from that."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from auditor.audits.amounts.analyses import measured_option, option_systems
from auditor.audits.kind import Audited
from auditor.audits.nodes.evidence import write_shared
from auditor.audits.nodes.predictions import Stored, option_column, rows_with
from auditor.audits.nodes.recomputing import finding_differences
from auditor.codes import NONE
from auditor.folder.facts import differences, facts
from auditor.folder.tables import as_text, write_csv
from auditor.models.model import AmountRule, Outputs
from auditor.results.amounts import AmountResults
from auditor.results.findings import Finding
from auditor.tasks.amounts.measuring import amounts_by_group
from auditor.tasks.amounts.requirement import AmountRequirement, Factors
from auditor.tasks.amounts.task import BETTER
from auditor.tasks.amounts.usefulness import quality, trust_in_amounts
from auditor.tasks.nodes.cohort import Cohort, Requirement


def _factor_column(name: str) -> str:
    return f"factor:{name}"


def write_evidence(folder: Path, results: AmountResults, audited: Audited) -> None:
    task = audited.task
    submitted = audited.development.submitted
    systems: dict[Any, Any] = {"submitted": submitted, "recommended": submitted}
    systems |= audited.search.systems
    systems |= {option_column(name): each for name, each in option_systems(audited).items()}
    amounts = task.source.labels.amounts
    labels = np.full(task.source.scored.size, np.nan) if amounts is None else amounts
    columns = {name: each.amounts for name, each in systems.items()}
    for each in audited.held_out.requirements:
        if each.factors:
            columns |= dict(
                zip(map(_factor_column, each.criterion.given), each.factors.values.T, strict=True)
            )
    write_shared(folder, results, audited, rows_with(task, audited.held_out, labels, columns))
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


class StoredAmounts(Stored):
    def outputs(self, subject: str) -> Outputs:
        return AmountRule().outputs(self.numbers(subject)[:, None])

    def _of_target(self) -> dict[str, Any]:
        results = self.results
        amounts = self.numbers("label")
        unseen = results.scope.is_log or results.scope.split_supplied
        return {
            "labels": np.where(np.isnan(amounts), NONE, 0),
            "amounts": amounts,
            "favourable": None,
            "trust": trust_in_amounts(
                results.about.attested, results.scope.leaks, results.model, unseen
            ),
        }

    def _requirement(self, finding: Finding, cases: Cohort) -> Requirement:
        factors = None
        if finding.given:
            values = np.transpose([self.numbers(_factor_column(name)) for name in finding.given])
            factors = Factors(
                values, tuple(name in self.results.numeric_factors for name in finding.given)
            )
        better = BETTER[self.results.model.favourable]
        return AmountRequirement(
            **vars(super()._requirement(finding, cases)), better=better, factors=factors
        )


def evidence_differences(folder: Path, results: AmountResults) -> Iterator[str]:
    """Each stored fact that the evidence does not give."""
    stored = StoredAmounts.of(folder, results)
    held_out = stored.held_out()
    yield from finding_differences(results, held_out, stored.changed(), in_sample=False)
    yield from differences(results.amounts, amounts_by_group(held_out), "amounts")
    measured = quality(held_out.cases, held_out.outputs)
    yield from differences(
        {name: facts(getattr(results.model, name)) for name in measured}, measured, "model"
    )
    for option in results.options:
        outputs = stored.outputs(option_column(option.remedy))
        fresh = measured_option(held_out, held_out.requirements[results.leading], outputs)
        yield from differences(
            {name: facts(getattr(option, name)) for name in fresh},
            fresh,
            f"options[{option.remedy}]",
        )
