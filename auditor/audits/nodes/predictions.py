"""evidence/predictions.csv: everything that the findings are computed from, and reading it back."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.folder.tables import as_text, group_column, read_csv, unpooled_column
from auditor.graph.graph import SPLITS
from auditor.models.model import Outputs
from auditor.population.groups import Grouping, Stratification
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.record import Subject
from auditor.results.remedies import NO_REMEDY
from auditor.results.scope import GroupingProfile
from auditor.spec.schema import Criterion
from auditor.statistics.population import REASONS
from auditor.statistics.trust import Trust
from auditor.tasks.nodes.cohort import Cohort, Requirement
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.scope import split_of
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.nodes.trust import trust_in

FILE = "evidence/predictions.csv"


def named(names: list[str] | tuple[str, ...], codes: np.ndarray) -> np.ndarray:
    """Each code's name, and a blank for NONE."""
    return as_text([*names, ""])[codes]


def output_columns(subjects: dict[Subject, Outputs], classes: list[str]) -> dict[str, np.ndarray]:
    """Each subject's decisions, then each one's probabilities."""
    columns: dict[str, np.ndarray] = {
        name: named(classes, each.decisions) for name, each in subjects.items()
    }
    for subject, outputs in subjects.items():
        if outputs.probabilities is not None:
            columns |= {
                f"{subject}:{name}": outputs.scores[:, at] for at, name in enumerate(classes)
            }
    return columns


def option_column(remedy: str) -> str:
    return f"option:{remedy}"


def _given_column(given: list[str]) -> str:
    return "given:" + "+".join(given)


def _chance_column(grouping: str | list[str], name: str) -> str:
    return f"chance:{grouping}:{name}"


def columns_of(
    task: NodeTask, held_out: HeldOut, changed: dict[Subject, Outputs]
) -> dict[str, np.ndarray]:
    """A row for each scored node."""
    classes = task.dataset.known.classes
    subjects: dict[Subject, Outputs] = {"submitted": held_out.outputs, **changed}
    subjects.setdefault("recommended", held_out.outputs)
    return rows_with(
        task, held_out, named(classes, task.dataset.labels), output_columns(subjects, classes)
    )


def rows_with(
    task: NodeTask, held_out: HeldOut, labels: np.ndarray, outputs: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The labels and outputs, among all else that says how each scored node is counted."""
    dataset = task.dataset
    scored = dataset.graph.scored
    columns = {
        "node": as_text(dataset.graph.ids[:scored]),
        "split": named(SPLITS, split_of(task)),
        "label": labels,
    }
    columns |= {group_column(g.key): named(g.names, g.codes) for g in dataset.groupings}
    columns |= outputs
    columns |= {"cluster": task.clusters, "degree": dataset.graph.links.degree}
    for each in held_out.requirements:
        if each.strata is not None:
            columns[_given_column(each.criterion.given)] = each.strata.codes
    for grouping in dataset.groupings:
        if unpooled := grouping.unpooled:
            columns[unpooled_column(grouping.key)] = named(unpooled.names, unpooled.codes)
        if grouping.chances is not None:
            own = zip(grouping.names, grouping.chances.T, strict=True)
            columns |= {_chance_column(grouping.key, name): values for name, values in own}
    if (left_out := _left_out(held_out.cases, scored)).any():
        columns["left_out"] = left_out
    if dataset.periods:
        columns["period"] = named(dataset.periods.names, dataset.periods.codes)
    if dataset.graph.copies is not None:
        columns["rows"] = dataset.graph.copies
    elif dataset.row_weights is not None:
        columns["weight"] = dataset.row_weights
    if dataset.error_costs is not None:
        columns["error_cost"] = dataset.error_costs
    if len(held_out.remedy_cases) < len(held_out.cases):
        columns["measures_remedy"] = np.isin(np.arange(scored), held_out.remedy_cases.nodes).astype(
            int
        )
    return {name: values[:scored] for name, values in columns.items()}


def _left_out(cases: Cohort, size: int) -> np.ndarray:
    """For each row, a reason that the other columns do not show, or else a blank."""
    reasons = np.full(size, "", dtype=object)
    if cases.assumed is not None:
        reasons[cases.nodes[cases.assumed]] = "assumed_outcome"
    if cases.others is not None:
        reasons[cases.others.nodes[cases.others.dropped == REASONS.index("no_split")]] = "no_split"
    return reasons


def read_predictions(
    folder: Path, results: Results
) -> tuple[HeldOut, dict[Subject, Outputs], dict[str, Outputs]]:
    """The held-out cases, the changed systems' outputs and the options', from the evidence."""
    stored = Stored.of(folder, results)
    options = [each.remedy for each in results.all_options if each.remedy != NO_REMEDY]
    return (
        stored.held_out(),
        stored.changed(),
        {name: stored.outputs(option_column(name)) for name in options},
    )


def stored_trust(results: Results) -> Trust:
    """What the results record of the test as a whole."""
    model = results.model
    return trust_in(
        results.about.attested,
        results.scope.leaks,
        model.usefulness,
        useless=model.useless or model.one_answer,
        trained_here=model.access == "trained",
        is_log=results.scope.is_log,
        split_supplied=results.scope.split_supplied,
    )


@dataclass(frozen=True, eq=False)
class Stored:
    """The held-out rows of the evidence, numbered from 0, and the results that name their codes."""

    rows: pd.DataFrame
    results: Any

    @classmethod
    def of(cls, folder: Path, results: Any) -> Self:
        rows = read_csv(folder / FILE)
        rows = rows if "left_out" in rows else rows.assign(left_out="")
        return cls(rows[(rows["split"] == "test") | (rows["left_out"] == "no_split")], results)

    def changed(self) -> dict[Subject, Outputs]:
        """The outputs of each changed system that has findings of its own."""
        results = self.results
        subjects = dict.fromkeys(f.subject for f in results.findings if f.subject != "submitted")
        if results.recommendation.remedy == NO_REMEDY:
            subjects.pop("recommended", None)
        return {subject: self.outputs(subject) for subject in subjects}

    def _of_target(self) -> dict[str, Any]:
        """The cohort's fields that depend on what the model gives."""
        scope = self.results.scope
        return {
            "labels": self._codes("label", scope.classes),
            "favourable": None
            if scope.favourable is None
            else scope.classes.index(scope.favourable),
            "calibrated": self.results.model.scores_are_probabilities,
            "trust": stored_trust(self.results),
        }

    def held_out(self) -> HeldOut:
        rows = self.rows
        everyone = self._everyone()
        outputs = self.outputs("submitted")
        left_out = rows["left_out"].to_numpy()
        cases = everyone.setting_aside(left_out == "no_split", "no_split")
        cases = cases.setting_aside(outputs.decisions[cases.nodes] == NONE, "no_output")
        if (assumed := left_out[cases.nodes] == "assumed_outcome").any():
            cases = cases.disbelieving(assumed)
        chose = np.zeros(len(rows), dtype=bool)
        if "measures_remedy" in rows:
            chose = (rows["measures_remedy"] != "1").to_numpy()
        wholes = [f for f in self.results.findings if f.subject == "submitted" and not f.is_part]
        return HeldOut(
            cases=cases,
            remedy_cases=cases.setting_aside(chose[cases.nodes], "chose_remedy"),
            requirements=[self._requirement(finding, cases) for finding in wholes],
            outputs=outputs,
            labels=everyone.labels,
            seed=self.results.provenance.seed,
        )

    def outputs(self, subject: str) -> Outputs:
        rows = self.rows
        classes = self.results.scope.classes
        scores = [f"{subject}:{name}" for name in classes]
        return Outputs(
            self._codes(subject, classes),
            rows[scores].replace("", None).astype(float).to_numpy() if scores[0] in rows else None,
        )

    def numbers(self, column: str) -> np.ndarray:
        return self.rows[column].replace("", None).astype(float).to_numpy()

    def _codes(self, column: str, names: list[str]) -> np.ndarray:
        cells = self.rows[column]
        found = pd.Index(names).get_indexer(cells)
        if (unknown := (found == NONE) & (cells != "")).any():
            raise ValueError(f"{column} holds {cells[unknown].iloc[0]!r}")
        return found

    def _everyone(self) -> Cohort:
        rows = self.rows
        scope = self.results.scope
        copies = rows["rows"].astype(np.int64).to_numpy() if "rows" in rows else None
        weights = rows.get("weight", rows.get("rows"))
        return Cohort(
            nodes=np.arange(len(rows)),
            clusters=rows["cluster"].astype(np.int64).to_numpy(),
            weights=None if weights is None else weights.astype(float).to_numpy(),
            copies=copies,
            classes=scope.classes,
            periods=self._codes("period", scope.periods) if scope.periods else None,
            period_names=scope.periods,
            error_costs=rows["error_cost"].astype(float).to_numpy()
            if "error_cost" in rows
            else None,
            **self._of_target(),
        )

    @cached_property
    def _groupings(self) -> dict[str, Grouping]:
        profiles = self.results.scope.groupings
        return {group_column(each.grouping): self._grouping(each) for each in profiles}

    def _grouping(self, profile: GroupingProfile) -> Grouping:
        names = [group.group for group in profile.groups]
        by = [profile.grouping] if isinstance(profile.grouping, str) else profile.grouping
        reference = None if profile.reference is None else names.index(profile.reference)
        grouping = Grouping(by, self._codes(group_column(by), names), names, reference=reference)
        if profile.estimated:
            chances = np.transpose([self.numbers(_chance_column(by[0], name)) for name in names])
            grouping = replace(grouping, chances=chances)
        if not profile.values:
            return grouping
        codes = self._codes(unpooled_column(by), profile.values)
        return replace(grouping, unpooled=Grouping(by, codes, profile.values))

    def _requirement(self, finding: Finding, cases: Cohort) -> Requirement:
        criterion = Criterion(
            metric=finding.metric,
            tolerance=None if finding.default_tolerance else finding.tolerance,
            given=finding.given,
            positive=finding.positive,
        )
        strata = None
        if finding.given:
            codes = self.rows[_given_column(finding.given)].astype(np.int64).to_numpy()
            known = (
                each.values for each in self.results.scope.strata if each.given == finding.given
            )
            strata = Stratification(codes, next(known, []))
        measure = criterion.measure_among(cases.classes, cases.favourable)
        return Requirement(
            self._groupings[group_column(finding.grouping)], criterion, measure, strata
        )
