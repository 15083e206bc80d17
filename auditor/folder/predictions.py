"""evidence/predictions.csv: everything that the findings are computed from, and reading it back."""

from pathlib import Path

import numpy as np
import pandas as pd

from auditor.folder.tables import as_text, group_column, read_csv
from auditor.graph.column import Categories
from auditor.graph.graph import NONE, SPLITS
from auditor.graph.groups import Grouping
from auditor.models.model import Outputs
from auditor.results.audit import Results
from auditor.results.record import Subject
from auditor.results.remedies import NO_REMEDY
from auditor.spec.schema import Criterion
from auditor.tasks.classification.cohort import Cohort, Requirement
from auditor.tasks.classification.held_out import HeldOut
from auditor.tasks.classification.scope import split_of
from auditor.tasks.classification.task import Classification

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


def _given_column(given: list[str]) -> str:
    return "given:" + "+".join(given)


def columns_of(
    task: Classification, held_out: HeldOut, changed: dict[Subject, Outputs]
) -> dict[str, np.ndarray]:
    """A row for each scored node."""
    dataset = task.dataset
    classes = dataset.known.classes
    scored = dataset.graph.scored
    columns = {
        "node": as_text(dataset.graph.ids[:scored]),
        "split": named(SPLITS, split_of(task)),
        "label": named(classes, dataset.labels),
    }
    columns |= {group_column(g.key): named(g.names, g.codes) for g in dataset.groupings}
    subjects: dict[Subject, Outputs] = {"submitted": held_out.outputs, **changed}
    subjects.setdefault("recommended", held_out.outputs)
    columns |= output_columns(subjects, classes)
    columns |= {"cluster": task.clusters, "degree": dataset.graph.links.degree}
    for each in held_out.requirements:
        if each.strata is not None:
            columns[_given_column(each.criterion.given)] = each.strata
    if dataset.periods:
        columns["period"] = named(dataset.periods.names, dataset.periods.codes)
    if dataset.row_weights is not None:
        columns["weight"] = dataset.row_weights
    if len(held_out.remedy_cases) < len(held_out.cases):
        columns["measures_remedy"] = np.isin(np.arange(scored), held_out.remedy_cases.nodes).astype(
            int
        )
    return {name: values[:scored] for name, values in columns.items()}


def read_predictions(folder: Path, results: Results) -> tuple[HeldOut, dict[Subject, Outputs]]:
    """The held-out cases and the changed systems' outputs, as the evidence has them."""
    rows = read_csv(folder / FILE)
    rows = rows[(rows["split"] == "test") & (rows["submitted"] != "")]
    scope = results.scope

    def codes(column: str, names: list[str]) -> np.ndarray:
        found = pd.Index(names).get_indexer(rows[column])
        if (unknown := (found == NONE) & (rows[column] != "")).any():
            raise ValueError(f"{column} holds {rows[column][unknown].iloc[0]!r}")
        return found

    def outputs(subject: str) -> Outputs:
        scores = [f"{subject}:{name}" for name in scope.classes]
        return Outputs(
            codes(subject, scope.classes),
            rows[scores].replace("", None).astype(float).to_numpy() if scores[0] in rows else None,
        )

    cases = Cohort(
        nodes=np.arange(len(rows)),
        labels=codes("label", scope.classes),
        clusters=rows["cluster"].astype(np.int64).to_numpy(),
        weights=rows["weight"].astype(float).to_numpy() if "weight" in rows else None,
        classes=scope.classes,
        favourable=None if scope.favourable is None else scope.classes.index(scope.favourable),
        calibrated=results.model.scores_are_probabilities,
    )
    groupings = {}
    for each in scope.groupings:
        names = [group.group for group in each.groups]
        by = [each.grouping] if isinstance(each.grouping, str) else each.grouping
        groupings[group_column(by)] = Grouping(by, codes(group_column(by), names), names)
    requirements = [
        Requirement(
            groupings[group_column(each.grouping)],
            Criterion(
                metric=each.metric,
                tolerance=None if each.default_tolerance else each.tolerance,
                given=each.given,
            ),
            rows[_given_column(each.given)].astype(np.int64).to_numpy() if each.given else None,
        )
        for each in results.findings
        if each.subject == "submitted" and each.period is None
    ]
    held_out = HeldOut(
        cases=cases,
        remedy_cases=cases.subset((rows["measures_remedy"] == "1").to_numpy())
        if "measures_remedy" in rows
        else cases,
        requirements=requirements,
        outputs=outputs("submitted"),
        labels=cases.labels,
        seed=results.provenance.seed,
        periods=Categories(codes("period", scope.periods), scope.periods, [])
        if scope.periods
        else None,
    )
    subjects = dict.fromkeys(
        each.subject for each in results.findings if each.subject != "submitted"
    )
    if results.recommendation.remedy == NO_REMEDY:
        subjects.pop("recommended", None)
    return held_out, {subject: outputs(subject) for subject in subjects}
