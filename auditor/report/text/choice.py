"""Why a remedy was chosen or ruled out, in words."""

from typing import TypeVar

from auditor.measures import MEASURES
from auditor.report.text import words
from auditor.results.audit import AnyAudit
from auditor.results.mitigation import Alternatives
from auditor.results.nouns import Nouns
from auditor.results.options import Option
from auditor.results.remedies import Grounds, Matter, Objection

RuledOut = TypeVar("RuledOut", Option, Alternatives)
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
# Each follows "In the test the remedy".
FAULTS = {
    "no_narrower": "does not narrow {about}",
    "worst_no_narrower": "does not narrow the worst case of {about}",
    "worsens": "leaves {about} worse, and past its tolerance",
    "loses": "loses {lost} of accuracy, against a budget of {limit:g}",
    "loses_share": "loses {share} of {about}, where {limit:.1f}% was allowed",
    "errs": "adds more to the errors than is allowed",
    "side_effect": "has a serious side effect that the owner has not accepted",
}
UNSEEN_BREACH = (
    "In the test, {about} exceeds its tolerance, which the validation data did not show. No remedy"
    " is chosen on test data: audit again with more."
)
MOST_FAULTS = 3
GROUNDS = {
    "not_asked": "The spec asks for no remedy.",
    "not_tried": "No remedy could be tried.",
    "undecided": "The validation data lack the outcomes or groups that {about} needs.",
    "no_need": "On the validation data, no estimate that a remedy could serve is past tolerance.",
    "chance": "On the validation data {about} is past its tolerance, but that could be chance.",
    "chosen": (
        "It was chosen among {candidates} candidates, on the validation data. There its gain in"
        " {about} is too large to be chance, it keeps the model’s quality and the other tolerances,"
        " and no simpler remedy does about as well."
    ),
    "lifts": (
        "It was chosen among {candidates} candidates, on the validation data. There it improves"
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
    """Returns the sentence for what ruled a candidate out."""
    return _filled(OBJECTIONS[objection.kind], objection, nouns) if objection else None


def _filled(text: str, objection: Objection, nouns: Nouns | None) -> str:
    """Its values are gaps, or the quality that is named."""
    about = objection.about
    moves = ""
    if isinstance(about, Matter):
        measure = MEASURES[about.metric]
        written = words.ValueFormat(measure.is_ratio, measure.unit)
        before, after = map(measure.as_gap, (objection.before, objection.after))
        moves = f"from {written.figure(before)} to {written.amount(after)}"
        about = matter_text(about, nouns)
    elif objection.kind == "side_effect":
        about = SIDE_EFFECTS.get(about, about)
    lost = objection.before - objection.after
    return text.format(
        about=about,
        moves=moves,
        lost=words.points(lost),
        gain=words.points(-lost),
        share=words.percent(lost / (objection.before or 1)),
        more=words.percent(-lost / (objection.before or 1)),
        after=words.percent(objection.after),
        limit=100 * objection.limit,
    )


def grounds_text(grounds: Grounds, nouns: Nouns | None = None) -> str:
    """Returns why a remedy was chosen, or none was."""
    about = " and ".join(dict.fromkeys(matter_text(each, nouns) for each in grounds.about))
    return GROUNDS[grounds.kind].format(about=about, candidates=grounds.candidates)


def faults_text(faults: list[Objection], nouns: Nouns) -> str | None:
    """Returns how the test goes against the choice, if it does."""
    if not faults:
        return None
    if faults[0].kind == "unseen_breach":
        return _filled(UNSEEN_BREACH, faults[0], nouns)
    told = [_filled(FAULTS[each.kind], each, nouns) for each in faults[:MOST_FAULTS]]
    return f"In the test the remedy {', and '.join(told)}. The choice was not made again."


def worded(results: AnyAudit) -> AnyAudit:
    """Returns the results with a sentence beside each code of the choice, to be stored with it."""
    nouns = results.nouns

    def with_objection(record: RuledOut) -> RuledOut:
        return record.model_copy(update={"objection": objection_text(record.ruled_out_by, nouns)})

    advice = results.recommendation
    sentences = {
        "reason": grounds_text(advice.grounds, nouns) if advice.grounds else "",
        "contradiction": faults_text(advice.faults, nouns),
    }
    update: dict[str, object] = {
        "recommendation": advice.model_copy(update=sentences),
        "options": list(map(with_objection, results.options)),
        "further_options": {k: with_objection(v) for k, v in results.further_options.items()},
    }
    update |= {
        name: with_objection(record) for name, record in results if isinstance(record, Alternatives)
    }
    return results.model_copy(update=update)
