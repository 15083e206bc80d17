"""What `audit explain` says about one node, as text and as a page."""

from auditor.report.nodes import decisions, path_text
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.explanations import NodeExplanation, PathExplanation
from auditor.results.record import Skipped
from auditor.results.scope import Scope

DISCLAIMER = (
    "These describe the model’s arithmetic. They are not real-world causes or adverse-action"
    " reasons."
)


def node_text(results: Results, explanation: NodeExplanation) -> str:
    """Returns the explanation in sentences."""
    scope = results.scope
    opening = _opening(explanation, scope)
    paths = explanation.paths
    case = explanation.counterfactual
    other = explanation.comparator
    if results.model.access == "recorded" and isinstance(paths, Skipped):
        return f"{opening} No more can be said: {paths.reason}."
    parts = {
        "What the mask changed": (
            words.sentence(paths.reason) if isinstance(paths, Skipped) else _paths(paths, scope)
        ),
        "What the decision rests on": (
            words.sentence(case.reason)
            if isinstance(case, Skipped)
            else decisions.counterfactual_story(case)
        ),
        "A similar case": (
            words.sentence(other.reason)
            if isinstance(other, Skipped)
            else decisions.ComparatorStory(other, scope).text
        ),
    }
    return "\n\n".join(
        [opening, *(f"{title}\n{text}" for title, text in parts.items()), DISCLAIMER]
    )


def _opening(explanation: NodeExplanation, scope: Scope) -> str:
    group = words.group_in(scope, explanation.group)
    decision = words.quoted(explanation.decision or "not recorded")
    text = f"Case {explanation.node} ({group}): the submitted model’s decision is {decision}"
    if explanation.recorded_score is not None:
        text += f", with a score of {explanation.recorded_score:g}"
    elif explanation.score is not None:
        text += f", with a score of {words.percent(explanation.score)}"
    if explanation.label:
        text += f". The true outcome is {words.quoted(explanation.label)}"
    return f"{text}."


def _paths(case: PathExplanation, scope: Scope) -> str:
    if max(abs(a - b) for a, b in zip(case.before, case.after, strict=True)) < path_text.NOTICEABLE:
        return "No score moved by as much as half a point."
    story = path_text.PathStory(case, scope)
    lines = [story.text]
    for rank, (path, push) in enumerate(zip(case.paths, story.pushes, strict=True), 1):
        route = path_text.route(path, case.members)
        change = path_text.alteration(path)
        lines.append(f"  {rank}. {words.decimal(push, signed=True)}  {route} ({change})")
    if case.paths and story.share is not None:
        lines.append(
            f"These paths carry {words.percent(story.share, 0)} of the whole shift of"
            f" {words.decimal(story.whole, signed=True)} in log-odds."
        )
    if not case.exact:
        lines.append(f"Approximate, with a residual of {case.residual:.2f}.")
    return "\n".join(lines)
