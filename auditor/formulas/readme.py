"""The text of `remedy/README.md`."""

import textwrap

from auditor.formulas.examples import LINKED_TO, Examples
from auditor.formulas.lines import ALONE, TODAY, Formula
from auditor.formulas.naming import LINKS, OwnNames
from auditor.remedies.candidate import Candidate
from auditor.report.documents.html import markdown
from auditor.results.audit import Audit
from auditor.spec.schema import Spec
from auditor.tasks.nodes.system import System
from auditor.tasks.signature import InputSignature

NO_ADVICE = (
    "The audit advises no remedy. This folder holds the best of each that it tried, which"
    " `audit apply --remedy NAME` runs."
)
NO_FORMULA = (
    "It has no formula beyond that which is short enough to write out: it runs a model, or reads"
    " too much of each case."
)
IN_PYTHON = """## In Python

    decide = auditor.load_remedy("the audit's folder")  # add model=..., if the audit was given one
    decide(frame_or_graph)

That also refuses data in other units or categories than were audited. Your own code must check
for those itself: `signature.json` has each column's range or categories."""
READING = (
    "Follow the lines in order, for each case. A name in brackets is an input. `ln` is the natural"
    " logarithm. A case with no score is left undecided. Texts match whatever their case and the"
    " spaces around them, and `1`, `1.0` and `true` are one value. A cell is blank if it is empty"
    " or, among numbers, a marker such as `NA`."
)
OF_SUMS = (
    "A term with `if` is added only where that holds. A term whose number is blank adds nothing."
    " The audit works in single precision, so a result within about 0.00001 of a cut-off can fall"
    " on either side."
)
EXAMPLES = (
    "## Ten rows to check by\n\nThey are synthetic, and in CSV. The columns after the inputs are"
    " the answers, with numbers rounded to four places."
)


def readme(
    results: Audit, spec: Spec, system: object, advice: Candidate | None, signature: InputSignature
) -> str:
    """Returns the `advice` on the audited `system`, as a formula if it has one."""
    parts = ["# The audit’s advice"]
    if advice is None or results.advised is None:
        return _joined(*parts, NO_ADVICE)
    parts.append(markdown(results.advised.description))
    if results.advised.remedy in spec.challengers:
        return _joined(*parts)
    if (
        not isinstance(system, System)
        or not (formula := Formula(advice, system, OwnNames(spec))).exists
    ):
        return _joined(*parts, NO_FORMULA, IN_PYTHON)
    rows = Examples(formula, signature).table().to_csv(index=False, lineterminator="\n")
    parts += ["## The formula", _block("\n".join(formula.lines())), READING]
    parts += [OF_SUMS] * bool(formula.record)
    return _joined(
        *parts, "\n".join(_inputs(formula, signature)), EXAMPLES, _block(rows), IN_PYTHON
    )


def _inputs(formula: Formula, signature: InputSignature) -> list[str]:
    """Returns a list of what each input is, apart from the owner's own columns."""
    system, names = formula.system, formula.names
    scores = markdown(", ".join(map(names.term, formula.score_columns)))
    meanings = {1: "the model’s amount", 2: "the model’s score, for “{}”"}
    meaning = meanings.get(len(system.classes), "the model’s probability of each class")
    listed = [f"- {scores}: {meaning.format(markdown(system.classes[formula.scored]))}."]
    if system.model.access != "recorded" and len(system.classes) == 2:
        listed[0] += " It is a probability."
    text = "\n".join(formula.lines())
    along = "that send it messages" if system.graph.links.directed else "that it is linked to"
    today = ""
    if len(system.classes) == 2:
        today = f". Unless it is overridden, that is by a cut-off of {formula.cutoff_today:g}"
    others = {
        f"[{TODAY}]": f"what is decided for the case without this remedy{today}",
        f"[{ALONE}]": "the same model’s output, when it is given the graph with no links",
        f"[{LINKS}]": f"the number of other cases {along}, as the audited spec counts them",
    }
    listed += [f"- `{term}`: {meaning}." for term, meaning in others.items() if term in text]
    for group in formula.candidate.groups:
        known = [e for e in signature.group_columns if e.name in group.by and e.categories]
        for each in known if group.protected else ():
            values = markdown(names.has(each.name, *(each.categories or ())))
            listed.append(f"- A value is known if {values}. Take any other as blank.")
    if formula.reads_neighbours:
        listed.append(
            f"- `mean` and `largest` are over the cases {along}, and are 0 where there is none."
            f" Below, `{LINKED_TO}` has their rows."
        )
    return listed


def _block(text: str) -> str:
    """Indented lines are shown as they are, whatever they hold."""
    return textwrap.indent(text.rstrip("\n"), "    ", lambda _: True)


def _joined(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"
