"""A whole task in one folder: a raffle, in which the tickets with a high number win."""

import contextlib
from dataclasses import dataclass, replace

import numpy as np

from auditor.audits.kind import TaskKind
from auditor.folder.facts import differences
from auditor.folder.tables import read_csv, write_csv
from auditor.population.groups import grouping_of
from auditor.readers.reading import read_source
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.remedy import Remedy
from auditor.remedies.trial import Trial
from auditor.report.sections.findings import EveryFinding
from auditor.report.sections.page import Page
from auditor.report.sections.record import RecordSection
from auditor.report.sections.sign_off import SignOff
from auditor.report.sections.task_report import TaskReport
from auditor.results.audit import Audit
from auditor.results.remedies import Recommendation
from auditor.results.scope import Origin
from auditor.spec.schema import Criterion
from auditor.statistics.findings import assess
from auditor.statistics.sample import Sample
from auditor.tasks.requirement import Required
from auditor.tasks.signature import InputSignature

TICKETS = "evidence/tickets.csv"


class RaffleResults(Audit):
    task: str = "raffle"
    unit = "ticket"
    required_files = (TICKETS,)

    @property
    def access(self):
        return "recorded"

    def model_faults(self):
        return []


@dataclass(frozen=True, eq=False)
class Draw:
    numbers: np.ndarray
    least: float = 0.5

    @property
    def whole(self):
        return self

    @property
    def wins(self):
        return (self.numbers >= self.least).astype(int)


@dataclass(frozen=True, eq=False)
class Rehearsal:
    spec: object
    work: object
    submitted: Draw
    breached: list
    past_tolerance: tuple = ()
    suspected: tuple = ()
    undecided: tuple = ()
    in_sample: bool = False


@dataclass(frozen=True, eq=False)
class Raffle:
    spec: object
    source: object
    pseudonyms: None = None

    @classmethod
    def of(cls, request):
        return cls(request.spec, read_source(request, supplied=False, labelled=False))

    @property
    def grouping(self):
        return grouping_of(self.source, self.spec.groups[0])

    def submit(self, work):
        return Draw(self.source.attributes.column("number", "number").numbers())

    def split(self, system, work):
        parity = Required(self.grouping, self.spec.criteria[0])
        return Rehearsal(self.spec, work, system, [parity]), None

    def signature(self, system):
        return InputSignature()

    def code_files(self):
        return []


class Least(Candidate):
    least: float

    def apply(self, system):
        return replace(system, least=self.least)


class EverybodyWins(Remedy):
    name = "prizes"
    title = "A prize for everybody"
    candidate = Least

    def propose(self, system, development):
        return Proposal([Least(name="all", least=0)])

    def trials(self, candidates, development):
        before = development.submitted
        gain = np.full(3, 1 - before.wins.mean())
        return [Trial(each, each.apply(before), gain, None, gain, 0) for each in candidates]


def finding(wins, groups, by, criterion):
    names, codes = np.unique(groups, return_inverse=True)
    unknown, clusters = np.full(len(wins), -1), np.arange(len(wins)) % 50
    sample = Sample(unknown, wins, None, codes, clusters, names.tolist(), ["loses", "wins"], 1)
    return assess(sample, by, criterion, "submitted")


def groups_of(task):
    return np.array(task.grouping.names)[task.grouping.codes]


def measure(task, development, held_out, systems):
    wins = development.submitted.wins
    found = finding(wins, groups_of(task), task.grouping.key, task.spec.criteria[0])
    return {"scope": Origin(source="tickets", synthetic=True), "findings": [found]}


def advice(audited):
    remedy = audited.search.choice.attempt.remedy
    return {"recommendation": Recommendation(remedy=remedy.name, reason="Nobody loses.")}


def write_evidence(folder, results, audited):
    wins = audited.development.submitted.wins
    write_csv(folder / TICKETS, {"wins": wins, "group": groups_of(audited.task)})


def recomputed(folder, results):
    rows = read_csv(folder / TICKETS)
    (stored,) = results.findings
    wins, groups = rows["wins"].astype(int).to_numpy(), rows["group"].to_numpy(str)
    fresh = finding(wins, groups, stored.grouping, Criterion(metric=stored.metric))
    return differences(stored, fresh, "findings[0]")


def apply(shipped, request):
    draw = Raffle.of(request).submit(None)
    return {"submitted": draw.wins, "recommended": shipped.candidate.apply(draw).wins}


RAFFLE = TaskKind(
    name="raffle",
    noun="a raffle",
    results=RaffleResults,
    report=TaskReport(page=Page, sections=(SignOff, EveryFinding, RecordSection)),
    claims=lambda spec: spec.about.purpose == "raffle",
    output="classes",
    own_keys=["model.predictions"],
    open=lambda request, run_code: contextlib.nullcontext(Raffle.of(request)),
    memory=lambda task: 0,
    remedies={"prizes": EverybodyWins()},
    measure=measure,
    analyses=[advice],
    write_evidence=write_evidence,
    summary=lambda task, trust_code: [f"{len(task.source.ids)} tickets"],
    differences=recomputed,
    apply=apply,
)
