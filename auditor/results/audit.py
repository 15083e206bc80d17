"""The whole of `results.json`, and the manifest."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from auditor.results.causes import Causes, Flips, Proxies, Slice
from auditor.results.explanations import Comparator, Counterfactual, PathExplanation, Shift
from auditor.results.findings import Curve, Finding, Gaps, GroupingRates, MeasureWords, Sensitivity
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.nouns import SCORED_LINK, Named, Nouns
from auditor.results.opinion import DefaultCriteria, Opinion
from auditor.results.options import Frontier, Option, Stakes
from auditor.results.periods import Trend
from auditor.results.presentation import About, Style
from auditor.results.record import Record, Skipped, Subject
from auditor.results.remedies import NO_REMEDY, Recommendation
from auditor.results.scope import MissingOutcomes, ModelSummary, Origin, Scope

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 4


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
    default_criteria: DefaultCriteria | None = None  # None where the spec declares them
    share_not_cleared: float = 0  # of the people: those in any group that a finding leaves out
    opinion: Opinion = Opinion()
    recommendation: Recommendation = Recommendation()
    options: list[Option] = []  # `none`, then each remedy's best candidate
    further_options: dict[str, Option] = {}  # `fairest`, and the cheapest `halving`
    frontier: Frontier | None = None
    stakes: Stakes | None = None
    trend: Trend | None = None
    files: dict[str, str] = {}  # digests of the folder's other files, so that the id covers them
    ids_in_text: list[str] = []  # the ids that stand in any text here, such as a category's name

    unit: ClassVar[str] = "case"  # what one held-out row is
    tested_on: ClassVar[str] = "test cases"
    # The evidence that no folder may lack, and the fields that a rerun must repeat.
    required_files: ClassVar[tuple[str, ...]] = ()
    repeated_fields: ClassVar[tuple[str, ...]] = (
        "findings",
        "opinion",
        "recommendation",
        "options",
    )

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

    @property
    def advised(self) -> Option | None:
        """The option that the audit advises, if it advises a change."""
        remedy = self.recommendation.remedy
        return next((each for each in self.options if each.remedy == remedy != NO_REMEDY), None)

    @property
    def is_useless(self) -> bool:
        """Whether the model is of no use, and so is refused whatever its findings are."""
        raise NotImplementedError

    @property
    def repeats(self) -> list[Finding]:
        """The first finding again, under each further seed."""
        return []

    @property
    def protected_inputs(self) -> list[str]:
        """The protected attributes that the model is given."""
        return []

    @property
    def proxy_inputs(self) -> list[str]:
        """The features that alone give a group away."""
        return []

    @property
    def remedied(self) -> str:
        """Whose group a remedy reads, if it reads one."""
        return "person"

    @property
    def access(self) -> str:
        """How the audit came by the model: `trained`, `supplied` or `recorded`."""
        raise NotImplementedError

    @property
    def group_sizes(self) -> dict[str, dict[str, int]]:
        """For each grouping of people whose groups are known, how many of each were tested."""
        return {}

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

    def to_frame(self) -> "DataFrame":
        """Returns a row for each finding. `low` and `high` are the ends of its interval."""
        from pandas import DataFrame

        return DataFrame([each.as_row() for each in self.findings])

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield "audit_id", self.audit_id
        yield "decision", self.opinion.decision
        yield "grounds", self.opinion.grounds
        yield "advice", self.recommendation.remedy
        yield "findings", len(self.findings)

    def _repr_html_(self) -> str:
        """Returns page 1, for a notebook to show."""
        from auditor.report.documents.files import page_one_frame

        return page_one_frame(self)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


AnyAudit = TypeVar("AnyAudit", bound=Audit)


class NodeAudit(Audit):
    """An audit of a model that decides something about each node."""

    scope: Scope

    required_files = ("evidence/predictions.csv", "evidence/removed_edges.csv")

    @property
    def nouns(self) -> Nouns:
        nouns = Nouns.of(
            self.about, case=SCORED_LINK if self.scope.degree_at else self.scope.scored
        )
        return nouns.model_copy(update={"degree_at": self.scope.degree_at})

    @property
    def _named(self) -> list[Named]:
        return [self.scope, *self.scope.groupings]

    @property
    def group_sizes(self) -> dict[str, dict[str, int]]:
        known = [each for each in self.scope.groupings if not each.estimated]
        return {str(each.grouping): {g.group: g.test for g in each.groups} for each in known}

    @property
    def node_types(self) -> tuple[str, ...]:
        return tuple(self.scope.node_types)

    @property
    def protected_inputs(self) -> list[str]:
        grouped = [name for each in self.scope.groupings for name in each.used_as_feature]
        return list(dict.fromkeys([*grouped, *self.scope.protected_features]))

    @property
    def proxy_inputs(self) -> list[str]:
        return [each.feature for grouping in self.scope.groupings for each in grouping.proxies]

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
    affected: dict[str, int] = {}  # the rows of evidence/affected.csv, by reason

    repeated_fields = (
        *Audit.repeated_fields,
        *("rates", "gaps", "mitigation", "alternatives", "causes", "slices"),
    )

    @property
    def access(self) -> str:
        return self.model.access

    @property
    def is_useless(self) -> bool:
        return self.model.useless or self.model.one_answer

    @property
    def repeats(self) -> list[Finding]:
        return [each.submitted for each in self.sensitivity.repeats]

    @property
    def missing_outcomes(self) -> MissingOutcomes | None:
        return self.scope.missing_outcomes

    @property
    def decides_on_people(self) -> bool:
        return super().decides_on_people or self.scope.favourable is not None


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
