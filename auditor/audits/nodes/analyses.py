"""A classifier's own analyses, which complete its results."""

from auditor.audits.nodes.front import alternatives
from auditor.audits.nodes.frontier import frontier
from auditor.audits.nodes.look_back import affected
from auditor.audits.nodes.mask import mitigation
from auditor.audits.nodes.opening import NodeAudited
from auditor.audits.nodes.removal import advised_removal, of_the_advice
from auditor.audits.nodes.seeds import with_other_seeds
from auditor.causes.sections import find_reasons
from auditor.explanations.sections import explain
from auditor.remedies.choice import Attempt
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.remedies.nodes.retraining import Retraining
from auditor.results.audit import Results
from auditor.results.explanations import Shift
from auditor.results.record import Skipped
from auditor.results.scope import ModelSummary
from auditor.statistics.gaps import by_chance, summed_gaps
from auditor.statistics.rates import curves
from auditor.tasks.nodes.measuring import overrides, rate_clauses, rates
from auditor.tasks.nodes.scope import accuracy_without_links, model_summary, sample_summary, scope
from auditor.tasks.nodes.sensitivity import sensitivity


def complete(audited: NodeAudited) -> Results:
    """Returns the results, with the mask, its explanations, the causes and every group's rates."""
    task, development, held_out = audited.task, audited.development, audited.held_out
    runner = audited.runner
    system = development.submitted.whole
    leading = audited.shared["leading"]
    mask = audited.search.attempts[EdgeMask.name]
    masked = mask.best.system if isinstance(mask, Attempt) else mask
    retraining = audited.search.attempts[Retraining.name]
    with runner.stage("Measuring the gaps"):
        primary = held_out.cases.class_rows(held_out.outputs, held_out.primary)
        led = held_out.cases.class_rows(held_out.outputs, audited.requirement)
        changed = {name: each.outputs_in_whole for name, each in audited.search.systems.items()}
        varied = sensitivity(
            system, held_out, audited.leading, audited.requirement, task.spec.useful_if
        )
        trade_offs = mitigation(mask, held_out.linked) if isinstance(mask, Attempt) else mask
        outputs = None if isinstance(masked, Skipped) else masked.outputs
        retrained = (
            alternatives(retraining, outputs, held_out)
            if isinstance(retraining, Attempt)
            else retraining
        )
    varied = with_other_seeds(varied, task, runner)
    linked = held_out.linked
    advised = advised_removal(audited)
    explained = explain(
        task.spec.explanations,
        development.linked.submitted,
        advised or masked,
        linked,
        leading,
        audited.leading,
        runner,
    )
    shift = explained.shift
    reasons = find_reasons(
        development.linked,
        linked,
        linked.requirements[leading],
        audited.leading,
        audited.why_no_causes,
    )
    with runner.stage("Measuring the gaps"):
        return Results(
            **audited.shared,
            scope=scope(task, held_out, sample_summary(development, held_out)),
            model=_model(audited),
            rates=rates(held_out, changed),
            rate_kinds=rate_clauses(),
            gaps=summed_gaps(primary, held_out.primary.measure),
            chance=by_chance(primary, held_out.primary.measure, held_out.seed),
            curves=curves(led, system.scored_class(led.favourable)),
            sensitivity=varied,
            mitigation=trade_offs,
            alternatives=retrained,
            stakes=task.stakes,
            frontier=frontier(audited) if audited.search.tried else None,
            affected=affected(audited),
            shift=of_the_advice(shift) if advised and isinstance(shift, Shift) else shift,
            paths=explained.paths,
            counterfactuals=explained.counterfactuals,
            comparators=explained.comparators,
            causes=reasons.causes,
            proxies=reasons.proxies,
            slices=reasons.slices,
            flips=reasons.flips,
            remarks=explained.remarks | reasons.remarks,
        )


def _model(audited: NodeAudited) -> ModelSummary:
    development, held_out = audited.development, audited.held_out
    system = development.submitted.whole
    without_links = accuracy_without_links(development.linked, held_out.linked)
    model = model_summary(audited.task.spec, system, held_out, without_links)
    return model.model_copy(update={"overrides": overrides(system, held_out, audited.requirement)})
