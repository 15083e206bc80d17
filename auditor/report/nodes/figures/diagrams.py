"""The links round one case, beside fewer of them or beside another case's."""

from auditor.report.figures.routes import Route, Stop, networks
from auditor.report.layout.blocks import Picture
from auditor.report.nodes import decisions, path_text
from auditor.report.text import words
from auditor.results.explanations import Comparator, Counterfactual, Member, Neighbourhood, Subgraph
from auditor.results.scope import Scope


def _routes(
    node: str, part: Subgraph | Neighbourhood, members: list[Member], wanted: str
) -> dict[Route, float]:
    """Returns a route to every node of `part`. A link that keeps a similarity weighs more."""
    named = {each.node: each for each in members}
    found: dict[str, Route] = {node: ()}
    weights = {}
    for at in [*range(len(part.edges))] * len(part.edges):
        for near, far in (part.edges[at], part.edges[at][::-1]):
            if near in found and far not in found:
                link = path_text.relation(part.links[at]) if part.links else ""
                is_adverse = named[far].decision not in ("", wanted)
                stop = Stop(path_text.typed_name(named[far]), False, is_adverse, link)
                found[far] = (*found[near], stop)
                weights[found[far]] = float(isinstance(part, Neighbourhood) and part.kept[at])
    return weights


def counterfactual_diagram(case: Counterfactual, scope: Scope) -> Picture | None:
    """Draws the subgraph that explains a decision, beside what is left of it after a removal."""
    if case.explanation is None or case.counterfactual is None:
        return None
    panels = [
        (
            f"{title}: {words.percent(part.probability, 0)} for {words.quoted(case.decision, 16)}",
            case.node,
            _routes(case.node, part, case.members, scope.favourable or case.decision),
        )
        for title, part in (("With these", case.explanation), ("With fewer", case.counterfactual))
    ]
    return networks(panels, decisions.counterfactual_story(case))


def comparator_diagram(case: Comparator, scope: Scope) -> Picture | None:
    """Draws a case's links beside its comparator's."""
    if not case.sides:
        return None
    wanted = scope.favourable or case.sides[0].members[0].decision
    panels = [
        (title, side.node, _routes(side.node, side, side.members, wanted))
        for title, side in zip(("The case", "Its comparator"), case.sides, strict=True)
    ]
    return networks(panels, decisions.ComparatorStory(case, scope).text)
