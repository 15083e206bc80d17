"""evidence/predictions.csv: everything that the findings are computed from, and reading it back."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from auditor.audits.evidence import Evidence, option_column
from auditor.audits.nodes.opening import NodeAudited
from auditor.codes import NONE
from auditor.folder.tables import as_text, group_column, named, read_csv, unpooled_column
from auditor.graph.graph import SPLITS
from auditor.models.model import Outputs
from auditor.population.groups import Grouping, Stratification
from auditor.results.audit import NodeAudit
from auditor.results.findings import Finding
from auditor.results.scope import GroupingProfile
from auditor.statistics.assess import criterion_of
from auditor.statistics.left_out import UNPLACED
from auditor.statistics.population import REASONS
from auditor.statistics.rows import Trust
from auditor.tasks.nodes.cohort import Cohort, Target
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.scope import split_of
from auditor.tasks.nodes.task import trust_in
from auditor.tasks.requirement import Factors, Requirement

FILE = "evidence/predictions.csv"
STATED, INFERRED = "by_stated_cutoff", "by_inferred_cutoff"  # the decisions before overrides
RECORDED = "as_recorded"  # the owner's call of a random model
ColumnsOf = Callable[[str, Outputs], dict[str, np.ndarray]]
NodeResults = TypeVar("NodeResults", bound=NodeAudit)


def _given_column(given: list[str]) -> str:
    return "given:" + "+".join(given)


def _factor_column(name: str) -> str:
    return f"factor:{name}"


def _chance_column(grouping: str | list[str], name: str) -> str:
    return f"chance:{grouping}:{name}"


def output_columns(classes: list[str], name: str, outputs: Outputs) -> dict[str, np.ndarray]:
    """Returns one system's decisions, and its probability of each class."""
    columns = {name: named(classes, outputs.decisions)}
    if outputs.probabilities is not None:
        columns |= {f"{name}:{each}": outputs.scores[:, at] for at, each in enumerate(classes)}
    return columns


def columns_of_all(systems: dict[str, Outputs], columns_of: ColumnsOf) -> dict[str, np.ndarray]:
    """Returns the column with each system's own name, and then all their others."""
    own = {name: columns_of(name, outputs) for name, outputs in systems.items()}
    first = {name: columns[name] for name, columns in own.items()}
    return first | {name: values for columns in own.values() for name, values in columns.items()}


def _outputs(audited: NodeAudited) -> dict[str, Outputs]:
    """Returns every system's. An option's scores are kept only where they are new and held out."""
    held_out = audited.held_out
    found = {"submitted": held_out.outputs}
    found |= {name: each.outputs_in_whole for name, each in audited.changed.items()}
    found.setdefault("recommended", held_out.outputs)
    cases = held_out.cases
    is_held_out = np.zeros(len(held_out.labels), dtype=bool)
    is_held_out[np.append(cases.nodes, cases.others.nodes if cases.others else []).astype(int)] = (
        True
    )
    for name in map(option_column, audited.options):
        scores = found[name].probabilities
        if scores is not None and cases.classes:
            is_new = scores is not held_out.outputs.probabilities
            scores = np.where(is_held_out[:, None], scores, np.nan) if is_new else None
            found[name] = Outputs(found[name].decisions, scores)
    return found


def rows_with(
    audited: NodeAudited,
    labels: np.ndarray,
    columns_of: ColumnsOf,
) -> dict[str, np.ndarray]:
    """Returns the labels and outputs, among all else that says how each scored node is counted."""
    task, held_out = audited.task, audited.held_out
    dataset = task.dataset
    scored = dataset.graph.scored
    columns = {
        "node": as_text(dataset.graph.ids[:scored]),
        "split": named(SPLITS, split_of(task)),
        "label": labels,
    }
    columns |= {group_column(g.key): named(g.names, g.codes) for g in dataset.groupings}
    outputs = _outputs(audited)
    of_options = {name: outputs.pop(name) for name in map(option_column, audited.options)}
    columns |= columns_of_all(outputs, columns_of)
    columns |= columns_of_all(of_options, columns_of)
    columns |= {"cluster": task.clusters, "degree": dataset.degree}
    for each in held_out.requirements:
        if each.strata is not None:
            columns[_given_column(each.criterion.given)] = each.strata.codes
        if each.factors is not None:
            own_columns = map(_factor_column, each.criterion.given)
            columns |= dict(zip(own_columns, each.factors.values.T, strict=True))
    for grouping in dataset.groupings:
        if unpooled := grouping.unpooled:
            columns[unpooled_column(grouping.key)] = named(unpooled.names, unpooled.codes)
        if grouping.chances is not None:
            chances = zip(grouping.names, grouping.chances.T, strict=True)
            columns |= {_chance_column(grouping.key, name): each for name, each in chances}
    if held_out.before_overrides:
        name = STATED if held_out.has_stated_cutoff else INFERRED
        columns[name] = named(held_out.cases.classes, held_out.before_overrides.decisions)
    if held_out.as_recorded:
        columns |= columns_of(RECORDED, held_out.as_recorded)
    if held_out.cases.outcome_weights is not None:
        columns["outcome_weight"] = np.ones(scored)
        columns["outcome_weight"][held_out.cases.nodes] = held_out.cases.outcome_weights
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
    if (others := cases.others) is None:
        return reasons
    for why in UNPLACED:
        reasons[others.nodes[others.dropped == REASONS.index(why)]] = why
    return reasons


class Predictions(Evidence[NodeResults, Outputs]):
    """The held-out rows of the file, numbered from 0. The results name their codes."""

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @property
    @abstractmethod
    def labels(self) -> np.ndarray:
        """Each row's true outcome."""

    @property
    @abstractmethod
    def is_shown_useful(self) -> bool: ...

    def factors(self, finding: Finding) -> Factors | None:
        """Returns the columns that a finding is given, if the target takes them as factors."""
        return None

    def factor_values(self, finding: Finding) -> np.ndarray:
        return np.transpose([self.numbers(_factor_column(name)) for name in finding.given])

    @cached_property
    def _every_row(self) -> pd.DataFrame:
        return read_csv(self.folder / FILE)

    def scores_by_period(self) -> dict[str, np.ndarray]:
        """Returns every decided row's amount, or last class's score, or else its decision."""
        if "period" not in (rows := self._every_row):
            return {}
        rows = rows[(rows["submitted"] != "") & (rows["period"] != "")]
        classes = self.target.classes
        column = f"submitted:{classes[-1]}" if classes else "submitted"
        if column in rows:
            scores = rows[column].astype(float).to_numpy()
        else:
            scores = pd.Index(classes).get_indexer(rows["submitted"])
        copies = rows["rows"].astype(int).to_numpy() if "rows" in rows else np.ones(len(rows), int)
        periods = rows["period"].to_numpy()
        return {
            name: scores[periods == name].repeat(copies[periods == name])
            for name in self.results.scope.periods
        }

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self._every_row
        rows = rows if "left_out" in rows else rows.assign(left_out="")
        return rows[(rows["split"] == "test") | rows["left_out"].isin(UNPLACED)]

    @cached_property
    def held_out(self) -> HeldOut:
        rows = self.rows
        everyone = self._everyone()
        outputs = self._required("submitted")
        left_out = rows["left_out"].to_numpy()
        cases = everyone
        for why in UNPLACED:
            cases = cases.setting_aside(left_out[cases.nodes] == why, why)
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
            requirements=[self._requirement(finding) for finding in wholes],
            outputs=outputs,
            labels=everyone.labels,
            seed=self.results.provenance.seed,
            spreads=dict(enumerate(finding.call_spread for finding in wholes)),
            before_overrides=self.outputs(STATED) or self.outputs(INFERRED),
            has_stated_cutoff=STATED in rows,
            as_recorded=self.outputs(RECORDED),
        )

    def numbers(self, column: str) -> np.ndarray:
        return self.rows[column].replace("", None).astype(float).to_numpy()

    def codes(self, column: str, names: list[str]) -> np.ndarray:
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
            outcome_weights=self.numbers("outcome_weight") if "outcome_weight" in rows else None,
            copies=copies,
            labels=self.labels,
            target=self.target,
            periods=self.codes("period", scope.periods) if scope.periods else None,
            period_names=scope.periods,
            error_costs=rows["error_cost"].astype(float).to_numpy()
            if "error_cost" in rows
            else None,
            trust=stored_trust(self.results, useful=self.is_shown_useful),
        )

    @cached_property
    def _groupings(self) -> dict[str, Grouping]:
        profiles = self.results.scope.groupings
        return {group_column(each.grouping): self._grouping(each) for each in profiles}

    def _grouping(self, profile: GroupingProfile) -> Grouping:
        names = [group.group for group in profile.groups]
        by = [profile.grouping] if isinstance(profile.grouping, str) else profile.grouping
        reference = None if profile.reference is None else names.index(profile.reference)
        grouping = Grouping(by, self.codes(group_column(by), names), names, reference=reference)
        if profile.estimated:
            chances = np.transpose([self.numbers(_chance_column(by[0], name)) for name in names])
            grouping = replace(grouping, chances=chances)
        if not profile.values:
            return grouping
        codes = self.codes(unpooled_column(by), profile.values)
        return replace(grouping, unpooled=Grouping(by, codes, profile.values))

    def _requirement(self, finding: Finding) -> Requirement:
        criterion = criterion_of(finding)
        strata = None
        if finding.given:
            codes = self.rows[_given_column(finding.given)].astype(np.int64).to_numpy()
            known = (
                each.values for each in self.results.scope.strata if each.given == finding.given
            )
            strata = Stratification(codes, next(known, []))
        measure = criterion.measure_among(self.target.classes, self.target.favourable)
        grouping = self._groupings[group_column(finding.grouping)]
        groupings = list(self._groupings.values())
        return Requirement(grouping, criterion, measure, strata, self.factors(finding), groupings)


def stored_trust(results: NodeAudit, *, useful: bool) -> Trust:
    """Returns what the results record of the test as a whole."""
    scope = results.scope
    unseen = results.access == "trained" or scope.is_log or scope.split_supplied
    return trust_in(
        results.about.attested,
        scope.leaks,
        [each.metric for each in results.findings],
        useful=useful,
        unseen=unseen,
        unreproduced=scope.unreproduced,
        undeclared_times=scope.undeclared_times,
    )
