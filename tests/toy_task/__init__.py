"""A whole task in one folder: a raffle, in which the tickets with a high number win."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.audits.evidence import Evidence
from auditor.audits.kind import TaskKind, Understood
from auditor.folder.tables import read_csv, write_csv
from auditor.population.groups import Grouping, grouping_of
from auditor.readers.reading import read_source
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Judge
from auditor.remedies.remedy import Remedy
from auditor.results.audit import Audit
from auditor.results.nouns import Nouns
from auditor.results.options import Price
from auditor.results.scope import Origin
from auditor.spec.schema import Criterion
from auditor.statistics.class_rows import ClassRows
from auditor.tasks.cases import Cases
from auditor.tasks.development import DevelopmentCases
from auditor.tasks.held_out import HeldOutCases
from auditor.tasks.requirement import Requirement
from auditor.tasks.signature import InputSignature

TICKETS = "evidence/tickets.csv"


class RaffleResults(Audit):
    task: str = "raffle"
    unit = "ticket"
    required_files = (TICKETS,)

    @property
    def access(self):
        return "recorded"

    @property
    def is_useless(self):
        return False


@dataclass(frozen=True, eq=False)
class Draw:
    numbers: np.ndarray
    least: float = 0.5
    links_removed = 0
    nouns = Nouns()

    @property
    def whole(self):
        return self

    @property
    def outputs(self):
        return (self.numbers >= self.least).astype(int)

    outputs_in_whole = outputs


@dataclass(frozen=True)
class Tickets(Cases):
    count: int

    def __len__(self):
        return self.count

    def rows(self, outputs, requirement):
        return ClassRows(
            groups=requirement.grouping.codes,
            names=requirement.grouping.names,
            clusters=np.arange(self.count) % 50,
            labels=np.full(self.count, -1),
            decisions=outputs,
            probabilities=None,
            classes=["loses", "wins"],
            favourable=1,
        )

    def quality(self, outputs):
        return None

    def quality_change(self, before, after, seed):
        return None

    def price(self, before, after, requirement):
        return Price()

    def differ(self, before, after):
        return (before != after).any()


def held_out_of(wins, grouping, criterion):
    tickets = Tickets(len(wins))
    parity = Requirement(grouping, criterion, criterion.measure)
    return HeldOutCases(
        cases=tickets, remedy_cases=tickets, requirements=[parity], outputs=wins, seed=0
    )


@dataclass(frozen=True, eq=False)
class Raffle:
    spec: object
    source: object
    pseudonyms: None = None

    @classmethod
    def of(cls, request):
        return cls(request.spec, read_source(request, supplied=False, labelled=False))

    def submit(self, work):
        return Draw(self.source.attributes.column("number", "number").numbers())

    def split(self, system, work):
        grouping = grouping_of(self.source, self.spec.groups[0])
        held_out = held_out_of(system.outputs, grouping, self.spec.criteria[0])
        rehearsal = DevelopmentCases(
            spec=self.spec,
            validation=held_out.cases,
            requirements=held_out.requirements,
            submitted=system,
            seed=0,
            work=work,
        )
        return rehearsal, held_out

    def signature(self, system):
        return InputSignature()

    def code_files(self):
        return []


class Least(Candidate):
    least: float

    def apply(self, system):
        return replace(system, least=self.least)

    def describe(self, changed):
        return "Let everybody win."


class PrizesAreFree(Judge):
    def over_budget(self, start, outputs):
        return None

    def cost(self, judged):
        return 0


class EverybodyWins(Remedy):
    name = "prizes"
    title = "A prize for everybody"
    candidate = Least

    def propose(self, system, development):
        return Proposal([Least(name="all", least=0)])

    def judge(self, development):
        return PrizesAreFree(development, 0)


def write_evidence(folder, results, audited):
    grouping = audited.requirement.grouping
    systems = {"submitted": audited.development.submitted, **audited.changed}
    wins = {name: each.outputs for name, each in systems.items()}
    write_csv(folder / TICKETS, {"group": np.array(grouping.names)[grouping.codes], **wins})


class Stubs(Evidence):
    @cached_property
    def rows(self):
        return read_csv(self.folder / TICKETS)

    def outputs(self, name):
        return self.rows[name].astype(int).to_numpy()

    @cached_property
    def held_out(self):
        stored = self.results.findings[0]
        names, codes = np.unique(self.rows["group"], return_inverse=True)
        grouping = Grouping([stored.grouping], codes, names.tolist())
        return held_out_of(self.outputs("submitted"), grouping, Criterion(metric=stored.metric))


def apply(shipped, request):
    draw = Raffle.of(request).submit(None)
    return {"submitted": draw.outputs, "recommended": shipped.candidate.apply(draw).outputs}


RAFFLE = TaskKind(
    name="raffle",
    noun="a raffle",
    results=RaffleResults,
    claims=lambda spec: spec.about.purpose == "raffle",
    output="classes",
    own_keys=["model.predictions"],
    open=lambda request, run_code: contextlib.nullcontext(Raffle.of(request)),
    memory=lambda task: 0,
    remedies={"prizes": EverybodyWins()},
    complete=lambda audited: RaffleResults(
        **audited.shared, scope=Origin(source="tickets", synthetic=True)
    ),
    write_evidence=write_evidence,
    evidence=Stubs,
    check=lambda task, trust_code: Understood([f"{len(task.source.ids)} tickets"]),
    apply=apply,
)
