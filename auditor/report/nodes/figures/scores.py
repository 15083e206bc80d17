"""A classifier's scores, as the shared histograms and routes take them."""

import itertools
from collections import defaultdict

from auditor.report.figures.histograms import Axis
from auditor.report.figures.routes import Arrival, Route, Stop, routes
from auditor.report.layout.blocks import Picture
from auditor.report.nodes import path_text
from auditor.report.nodes.harm import Decisions
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.explanations import Path, PathExplanation


def score(value: float, signed: bool = False) -> str:
    """Returns a score out of 100."""
    return words.decimal(100 * value, 0, signed=signed)


def cutoff_of(results: Results, label: str) -> float | None:
    """Returns the least score for an outcome that gets it. Among many, there may be none."""
    model = results.model
    if model.cutoff is not None and label == model.score_class:
        return model.cutoff
    if len(results.scope.classes) > 2:
        return None
    return 0.5 if model.cutoff is None else 1 - model.cutoff


def score_axis(results: Results, label: str) -> Axis:
    decisions = Decisions(results)
    cut = cutoff_of(results, label)
    name = f"The model’s score for {words.quoted(label, 24)}"
    sides = (decisions.withheld(label), decisions.given(label))
    return Axis(name, ("0", "100"), cut, f"cut-off {score(cut or 0)}", sides)


def _route(path: Path, case: PathExplanation, wanted: str) -> Route:
    """Returns the others that a path crosses, since it last left the case itself."""
    members = {each.node: each for each in case.members}
    links = path.links or [""] * len(path.steps)
    steps = list(zip(itertools.pairwise(path.nodes), path.steps, links, strict=False))
    stops = []
    for (start, end), step, link in reversed(steps):
        if start == end:
            continue
        if start == case.node:
            break
        member = members[start]
        is_adverse = member.decision not in ("", wanted)
        name = path_text.typed_name(member)
        stops.append(Stop(name, step == "removed", is_adverse, path_text.relation(link)))
    return tuple(stops)


def path_diagram(case: PathExplanation, results: Results, alt: str) -> Picture:
    """Draws a case's routes. The change in its score is shared as its log-odds are."""
    scope = results.scope
    at = path_text.focus(case, scope)
    story = path_text.PathStory(case, scope)
    scale = (case.after[at] - case.before[at]) / story.whole if story.whole else 0
    parts: dict[Route, float] = defaultdict(float)
    for path, push in zip(case.paths, story.pushes, strict=True):
        parts[_route(path, case, scope.favourable or scope.classes[at])] += push * (scale or 1)
    arrival = Arrival(
        name=case.node,
        before=case.before[at],
        after=case.after[at],
        parts=parts,
        written=score,
        ends=("Score before", "Score after"),
        adds_up=scale > 0,
        cut=cutoff_of(results, scope.classes[at]),
        step=0.01,
    )
    return routes(arrival, alt)
