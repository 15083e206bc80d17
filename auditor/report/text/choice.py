"""Why a remedy was chosen or ruled out, in words."""

from auditor.measures import MEASURES
from auditor.report.text import words
from auditor.results.remedies import Grounds, Matter, Objection

OBJECTIONS = {
    "loses": "It loses {lost} of {about} in validation, and {limit:g} may be lost.",
    "loses_share": "It loses {share} of {about}, and {limit:.1f}% may be lost.",
    "unchecked": (
        "It changes {after} of decisions where no outcome is known, so its cost in accuracy cannot"
        " be checked."
    ),
    "undefined": "It leaves {about} undefined.",
    "worsens": "It worsens {about}: {moves} in validation.",
    "pushes": "It pushes {about} past its tolerance: {moves} in validation.",
    "may_push": "It may well push {about} past its tolerance: {moves} in validation.",
    "levels_down": "It narrows the gap only by giving less: the worse-served group gains nothing.",
    "side_effect": "It has a serious side effect, “{about}”, which remedies.accept does not name.",
    "chance": "Its gain of {gain} in validation could be chance.",
}
GROUNDS = {
    "not_asked": "The spec asks for no remedy.",
    "not_tried": "No remedy could be tried.",
    "undecided": "The {cases} lack the outcomes or the groups to judge {about} by.",
    "no_need": "No estimate that a remedy could serve is past its tolerance on the {cases}.",
    "chance": "On the {cases} {about} is past its tolerance, but that could be chance.",
    "chosen": (
        "It was chosen among {candidates} candidates, on the {cases}. There its gain in {about} is"
        " too large to be chance, it keeps the model’s quality and the other tolerances, and no"
        " simpler remedy does about as well."
    ),
    "lifts": (
        "It was chosen among {candidates} candidates, on the {cases}. There it narrows the gap in"
        " {about}, and puts more of the worse-served group’s decisions right than chance could."
        " No simpler remedy does about as well."
    ),
    "costly": (
        "Each candidate that clearly improves {about} costs too much, in the model’s quality, in"
        " another gap or in side effects."
    ),
    "no_gain": "None of {candidates} candidates improves {about} by more than chance.",
}


def matter_text(matter: Matter) -> str:
    """Returns a criterion and its grouping, as in "equal opportunity by sex"."""
    return f"{words.small(MEASURES[matter.metric].title)} by {words.grouping(matter.grouping)}"


def objection_text(objection: Objection | None) -> str | None:
    """Returns the sentence for an objection. Its values are gaps, or the quality that is named."""
    if objection is None:
        return None
    about = objection.about
    moves = ""
    if isinstance(about, Matter):
        measure = MEASURES[about.metric]
        written = words.ValueFormat(measure.is_ratio)
        before, after = map(measure.as_gap, (objection.before, objection.after))
        moves = f"from {written.figure(before)} to {written.amount(after)}"
        about = matter_text(about)
    lost = objection.before - objection.after
    return OBJECTIONS[objection.kind].format(
        about=about,
        moves=moves,
        lost=words.points(lost),
        gain=words.points(-lost),
        share=words.percent(lost / (objection.before or 1)),
        after=words.percent(objection.after),
        limit=100 * objection.limit,
    )


def grounds_text(grounds: Grounds, cases: str = "validation cases") -> str:
    """Returns why a remedy was chosen, or none was. `cases` are what it was chosen on."""
    about = " and ".join(map(matter_text, grounds.about))
    return GROUNDS[grounds.kind].format(about=about, cases=cases, candidates=grounds.candidates)
