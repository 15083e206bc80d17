"""The registration of a model that gives each node an amount."""

from functools import partial

from auditor.audits.amounts import analyses, commands
from auditor.audits.amounts.evidence import AmountEvidence, write_evidence
from auditor.audits.kind import TaskKind
from auditor.audits.nodes.applying import load_model
from auditor.audits.nodes.challengers import challengers
from auditor.audits.nodes.kind import NODE_KEYS, with_node_defaults
from auditor.audits.nodes.monitoring import Watch
from auditor.audits.nodes.opening import memory_needed
from auditor.audits.nodes.over_time import over_time
from auditor.errors import InputError
from auditor.measures.amounts import SCORING_RATIO
from auditor.remedies.amounts.registry import REMEDIES
from auditor.results.amounts import AmountResults
from auditor.spec.schema import Spec
from auditor.tasks.amounts.target import BETTER
from auditor.tasks.amounts.task import as_one_output


def _with_defaults(spec: Spec) -> Spec:
    favourable = spec.data.favourable and spec.data.favourable.casefold()
    if favourable not in BETTER:
        raise InputError(
            f"data.favourable is {spec.data.favourable!r}. For amounts it is lower or higher."
        )
    if favourable is None and any(each.metric == SCORING_RATIO.name for each in spec.criteria):
        raise InputError("scoring_ratio needs data.favourable, which is lower or higher.")
    if stray := spec.model.filled("decision", "score_scale"):
        raise InputError(
            f"model.{stray[0]} is for a classifier. Name the amounts with model.score."
        )
    data = spec.data.with_sections(favourable=favourable)
    return with_node_defaults(spec.with_sections(data=data))


AMOUNTS = TaskKind(
    name="amounts",
    noun="a model that gives amounts, as model.output: amount says",
    results=AmountResults,
    claims=lambda spec: spec.model.output == "amount",
    output="amounts",
    own_keys=[*NODE_KEYS, "about.unit"],
    with_defaults=_with_defaults,
    shares_work=True,
    open=commands.amount_task,
    memory=memory_needed,
    remedies=REMEDIES,
    challengers=challengers,
    with_side_effects=analyses.with_side_effects,
    complete=analyses.complete,
    write_evidence=write_evidence,
    evidence=AmountEvidence,
    check=commands.summary,
    load=lambda shipped, request: load_model(shipped, as_one_output(request)),
    apply=commands.amounts,
    explain=commands.explain_node,
    over_time=partial(over_time, AmountEvidence),
    monitor=Watch(
        lambda request, _, check: commands.amount_task(request, check=check),
        AmountEvidence,
        commands.check_amounts,
    ),
)
