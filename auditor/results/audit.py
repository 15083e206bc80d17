"""The whole of `results.json`, and the manifest."""

from typing import Any, ClassVar, TypeVar

from auditor.results.causes import Causes, Flips, Proxies, Slice
from auditor.results.explanations import Comparator, Counterfactual, PathExplanation, Shift
from auditor.results.findings import Curve, Finding, Gaps, GroupingRates, MeasureWords, Sensitivity
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.nouns import Named, Nouns
from auditor.results.options import Frontier, FurtherOption, Option, Stakes
from auditor.results.periods import Trend
from auditor.results.presentation import About, Style
from auditor.results.record import Record, Skipped, Subject
from auditor.results.remedies import Recommendation
from auditor.results.scope import MissingOutcomes, ModelSummary, Origin, Scope

FORMAT_VERSION = 3


class InputFile(Record):
    key: str
    name: str
    sha256: str


class Provenance(Record):
    spec: dict[str, Any]
    inputs: list[InputFile]
    versions: dict[str, str]
    seed: int
    command: str
    in_python: bool = False  # it ran on objects in memory


class Audit(Record):
    """What the results of every task hold."""

    format_version: int = FORMAT_VERSION
    task: str
    audit_id: str
    about: About
    scope: Origin
    findings: list[Finding]
    style: Style
    provenance: Provenance
    measures: dict[str, MeasureWords] = {}
    leading: int = 0  # the position in `findings` of the one that leads page 1
    recommendation: Recommendation = Recommendation(remedy="none", reason="No remedy was tried.")
    files: dict[str, str] = {}  # digests of the folder's other files, so that the id covers them
    ids_in_text: list[str] = []  # the ids that stand in any text here, such as a category's name

    unit: ClassVar[str] = "case"  # what one held-out row is
    tested_on: ClassVar[str] = "test cases"
    # The evidence that no folder may lack, and the fields that a rerun must repeat.
    required_files: ClassVar[tuple[str, ...]] = ()
    repeated_fields: ClassVar[tuple[str, ...]] = ("findings", "recommendation")

    def model_post_init(self, context: Any) -> None:
        nouns = self.nouns
        for each in self._named:
            each.use(nouns)

    @property
    def nouns(self) -> Nouns:
        """The owner's words for things, or else the data's, or else plain ones."""
        return Nouns.of(self.about, case=self.unit)

    @property
    def things(self) -> tuple[str, str]:
        """What one held-out row is, in the singular and the plural."""
        return self.nouns.case, self.nouns.cases

    @property
    def _named(self) -> list[Named]:
        return [self.scope]

    @property
    def decides_on_people(self) -> bool:
        """Whether anything shows that the model's decisions are ones that people want or fear."""
        return self.about.use in ("credit", "employment")

    def primary(self, subject: Subject) -> Finding | None:
        """The first criterion on the first grouping."""
        return next((f for f in self.findings if f.subject == subject), None)

    def model_faults(self) -> list[str]:
        """Why the model fails both gates, whatever its findings are."""
        raise NotImplementedError

    @property
    def access(self) -> str:
        """How the audit came by the model: `trained`, `supplied` or `recorded`."""
        raise NotImplementedError

    @property
    def node_types(self) -> tuple[str, ...]:
        """The names that may open an id, and that its alias keeps."""
        return ()

    @property
    def missing_outcomes(self) -> MissingOutcomes | None:
        return None

    @property
    def remedies_on_fewer(self) -> bool:
        """Whether a remedy's figures can be of fewer cases than the submitted model's."""
        return False

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


AnyAudit = TypeVar("AnyAudit", bound=Audit)


class NodeAudit(Audit):
    """An audit of a model that decides something about each node."""

    scope: Scope
    trend: Trend | None = None

    required_files = ("evidence/predictions.csv", "evidence/removed_edges.csv")

    @property
    def nouns(self) -> Nouns:
        return Nouns.of(self.about, case=self.scope.scored)

    @property
    def _named(self) -> list[Named]:
        return [self.scope, *self.scope.groupings]

    @property
    def node_types(self) -> tuple[str, ...]:
        return tuple(self.scope.node_types)

    @property
    def remedies_on_fewer(self) -> bool:
        return bool(self.scope.remedy_cases or self.scope.sample)


class Results(NodeAudit):
    """An audit of a classifier."""

    task: str = "classification"
    model: ModelSummary
    rates: list[GroupingRates]
    gaps: Gaps
    chance: Gaps
    sensitivity: Sensitivity
    mitigation: Mitigation | Skipped
    shift: Shift | Skipped
    paths: list[PathExplanation]
    counterfactuals: list[Counterfactual]
    comparators: list[Comparator]
    remarks: dict[str, str]  # why one of the three lists above is empty or cut short
    alternatives: Alternatives | Skipped
    rate_kinds: dict[str, str] = {}  # each rate as a clause, in which {label} stands for the class
    curves: list[Curve] = []
    causes: Causes | Skipped = Skipped(reason="this audit did not look for them")
    proxies: list[Proxies] = []
    slices: list[Slice] = []
    flips: Flips | Skipped = Skipped(reason="this audit did not look for them")
    stakes: Stakes | None = None
    options: list[Option] = []
    further_options: dict[str, FurtherOption] = {}  # `fairest`, and the cheapest `halving`
    frontier: Frontier | None = None
    affected: dict[str, int] = {}  # the rows of evidence/affected.csv, by reason

    repeated_fields = (
        *Audit.repeated_fields,
        *("rates", "gaps", "mitigation", "alternatives", "causes", "slices", "options"),
    )

    @property
    def access(self) -> str:
        return self.model.access

    @property
    def missing_outcomes(self) -> MissingOutcomes | None:
        return self.scope.missing_outcomes

    @property
    def decides_on_people(self) -> bool:
        return super().decides_on_people or self.scope.favourable is not None

    @property
    def all_options(self) -> list[Option]:
        return [*self.options, *(each.price for each in self.further_options.values())]

    def model_faults(self) -> list[str]:
        failed = self.model.useless or self.model.one_answer
        return ["the model is not shown to be useful"] if failed else []


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    audit_id: str
    spec_file: str
    inputs: list[InputFile]
    outputs: dict[str, str]
    versions: dict[str, str]
    seeds: list[int]
    device: str
    threads: int
    timings: dict[str, float]
