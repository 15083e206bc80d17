"""Why a remedy was chosen or ruled out, in words."""

from typing import TypeVar

from auditor.measures import MEASURES
from auditor.report.text import words
from auditor.results.audit import AnyAudit, Audit
from auditor.results.mitigation import Alternatives
from auditor.results.nouns import Nouns
from auditor.results.options import Option
from auditor.results.remedies import Matter, Objection

RuledOut = TypeVar("RuledOut", Option, Alternatives)
OBJECTIONS = {
    "loses": "It loses {lost} of {about} in validation, and the limit is {limit:g}.",
    "loses_share": "It loses {share} of {about} in validation, and the limit is {limit:.1f}%.",
    "unchecked": (
        "It changes {after} of decisions where no outcome is known, so its cost in accuracy cannot"
        " be checked."
    ),
    "undefined": "It leaves {about} undefined.",
    "worsens": "It worsens {about}: {moves} in validation.",
    "pushes": "It pushes {about} past its limit: {moves} in validation.",
    "errs": "It adds {more} to the size of the errors in validation, and {limit:g}% may be added.",
    "moves": (
        "It moves amounts by {after} on average, and no true amounts can show what that costs."
    ),
    "levels_down": "It narrows the gap only by giving less: the worse-served group gains nothing.",
    "side_effect": "It looks likely to have a serious side effect on {about}.",
}
SIDE_EFFECTS = {
    "impact_ratio": "the impact ratio",
    "accuracy": "one group’s accuracy",
}
# Each follows "In the test, it".
FAULTS = {
    "no_narrower": "is not shown to narrow {about}",
    "undefined": "leaves {about} undefined",
    "worsens": "leaves {about} clearly worse, and past its limit",
    "loses": "loses {lost} of {about}, against a budget of {limit:g}",
    "loses_share": "loses {share} of {about}, where {limit:.1f}% was allowed",
    "unchecked": "changes {after} of decisions where no outcome is known",
    "errs": "adds more to the errors than is allowed",
    "moves": "moves amounts by {after}, with no true ones to check by",
    "side_effect": "has a serious side effect on {about}",
}

GROUNDS = {
    "not_asked": "The spec asks for no remedy.",
    "not_tried": "No remedy could be tried.",
    "no_need": "Over all the data, no gap that a remedy could serve is clearly past its limit.",
    "other_gap": (
        "In the test, {about} is past its limit, which the validation data did not show. No"
        " remedy is aimed on test data: audit again with more."
    ),
    "no_finalist": (
        "On the validation data, none of {candidates} candidates improves {about} enough, within"
        " the budget and without harm."
    ),
    "none_passed": "None was shown to work, of {finalists} from {candidates} candidates.",
    "passed": (
        "The validation data picked {finalists} from {candidates} candidates. This is the first to"
        " pass the test: it is shown to improve {about}, within the budget and with no clear harm."
    ),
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
        share=words.percent(lost / (objection.before or 1)),
        more=words.percent(-lost / (objection.before or 1)),
        after=words.percent(objection.after),
        limit=100 * objection.limit,
    )


def grounds_text(results: Audit) -> str:
    """Returns why a remedy is advised, or none is, and how each finalist before it failed."""
    advice, nouns = results.recommendation, results.nouns
    if (grounds := advice.grounds) is None:
        return ""
    text = GROUNDS[grounds.kind].format(
        about=" and ".join(matter_text(each, nouns) for each in grounds.about),
        candidates=grounds.candidates,
        finalists=words.count(len(advice.finalists), "finalist"),
    )
    titles = {each.remedy: each.title for each in results.options}
    failures = [
        f"In the test, {words.quoted(titles.get(name, name.replace('_', ' ')), 50)}"
        f" {_filled(FAULTS[fault.kind], fault, nouns)}."
        for name, fault in advice.failed.items()
    ]
    return words.joined(text, *failures)


def worded(results: AnyAudit) -> AnyAudit:
    """Returns the results with a sentence beside each code of the choice, to be stored with it."""
    nouns = results.nouns

    def with_objection(record: RuledOut) -> RuledOut:
        return record.model_copy(update={"objection": objection_text(record.ruled_out_by, nouns)})

    update: dict[str, object] = {
        "recommendation": results.recommendation.model_copy(
            update={"reason": grounds_text(results)}
        ),
        "options": list(map(with_objection, results.options)),
        "further_options": {k: with_objection(v) for k, v in results.further_options.items()},
    }
    update |= {
        name: with_objection(record) for name, record in results if isinstance(record, Alternatives)
    }
    return results.model_copy(update=update)
