"""Why a remedy was chosen or ruled out, in words."""

from auditor.measures import MEASURES
from auditor.report.text import words
from auditor.results.nouns import Nouns
from auditor.results.remedies import Grounds, Matter, Objection

OBJECTIONS = {
    "loses": "It loses {lost} of {about} in validation, and the limit is {limit:g}.",
    "loses_share": "It loses {share} of {about}, and {limit:.1f}% may be lost.",
    "unchecked": (
        "It changes {after} of decisions where no outcome is known, so its cost in accuracy cannot"
        " be checked."
    ),
    "undefined": "It leaves {about} undefined.",
    "worsens": "It worsens {about}: {moves} in validation.",
    "pushes": "It pushes {about} past its tolerance: {moves} in validation.",
    "may_push": "It may well push {about} past its tolerance: {moves} in validation.",
    "may_worsen": "It may well worsen {about}, which is past tolerance: {moves} in validation.",
    "errs": "It adds {more} to the size of the errors in validation, and {limit:g}% may be added.",
    "moves": (
        "It moves amounts by {after} on average, and no true amounts can show what that costs."
    ),
    "levels_down": "It narrows the gap only by giving less: the worse-served group gains nothing.",
    "side_effect": "It looks likely to have a serious side effect on {about}.",
    "chance": "Its gain of {gain} in validation could be chance.",
}
SIDE_EFFECTS = {
    "false_positive_rate": "the gap in false positives",
    "impact_ratio": "the impact ratio",
    "calibration": "what a score means in each group",
    "accuracy": "one group’s accuracy",
    "isolated": "those who would be left unconnected",
}
GROUNDS = {
    "not_asked": "The spec asks for no remedy.",
    "not_tried": "No remedy could be tried.",
    "undecided": "The {cases} lack the outcomes or groups that {about} needs.",
    "no_need": "No estimate that a remedy could serve is past its tolerance on the {cases}.",
    "chance": "On the {cases} {about} is past its tolerance, but that could be chance.",
    "chosen": (
        "It was chosen among {candidates} candidates, on the {cases}. There its gain in {about} is"
        " too large to be chance, it keeps the model’s quality and the other tolerances, and no"
        " simpler remedy does about as well."
    ),
    "lifts": (
        "It was chosen among {candidates} candidates, on the {cases}. There it improves"
        " {about}, and puts the worse-served group closer to right than chance could."
        " No simpler remedy does about as well."
    ),
    "costly": (
        "Each candidate that clearly improves {about} costs too much, in the model’s quality, in"
        " another gap or in side effects."
    ),
    "no_gain": "None of {candidates} candidates improves {about} by more than chance.",
}


def matter_text(matter: Matter, nouns: Nouns | None = None) -> str:
    """Returns a criterion and its grouping, as in "equal opportunity by sex"."""
    return (
        f"{words.small(MEASURES[matter.metric].title)} by {words.grouping(matter.grouping, nouns)}"
    )


def objection_text(objection: Objection | None, nouns: Nouns | None = None) -> str | None:
    """Returns the sentence for an objection. Its values are gaps, or the quality that is named."""
    if objection is None:
        return None
    about = objection.about
    moves = ""
    if isinstance(about, Matter):
        measure = MEASURES[about.metric]
        written = words.ValueFormat(measure.is_ratio, measure.unit)
        before, after = map(measure.as_gap, (objection.before, objection.after))
        moves = f"from {written.figure(before)} to {written.amount(after)}"
        about = matter_text(about, nouns)
    elif objection.kind == "side_effect":
        about = SIDE_EFFECTS[about]
    lost = objection.before - objection.after
    return OBJECTIONS[objection.kind].format(
        about=about,
        moves=moves,
        lost=words.points(lost),
        gain=words.points(-lost),
        share=words.percent(lost / (objection.before or 1)),
        more=words.percent(-lost / (objection.before or 1)),
        after=words.percent(objection.after),
        limit=100 * objection.limit,
    )


def grounds_text(
    grounds: Grounds, nouns: Nouns | None = None, cases: str = "validation data"
) -> str:
    """Returns why a remedy was chosen, or none was. `cases` are what it was chosen on."""
    about = " and ".join(dict.fromkeys(matter_text(each, nouns) for each in grounds.about))
    return GROUNDS[grounds.kind].format(about=about, cases=cases, candidates=grounds.candidates)
