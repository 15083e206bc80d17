"""The spec's keys for what the report states, and how it looks."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from auditor.plurals import plural
from auditor.spec.keys import Date, SpecSection, Text, Texts, key

CLAIMS = ("unseen", "outcomes", "sampled_refusals", "sampled_outcomes", "survey", "links")


def _lower_case_list(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else [value]
    return [item.lower() if isinstance(item, str) else item for item in items]


def _attestations(value: Any) -> list[Any]:
    """Without its quotes, YAML reads `feature: TIME` as a mapping."""
    items = value if isinstance(value, list | tuple) else [value]
    pairs = (item.items() if isinstance(item, dict) else [[item]] for item in items)
    return [":".join(map(str, parts)) for each in pairs for parts in each]


def _attestation(text: str) -> str:
    claim, colon, name = (part.strip() for part in text.partition(":"))
    written = claim.casefold() + colon + name
    if written not in CLAIMS and not re.fullmatch("(feature|given):.+", written):
        raise ValueError(f"{text!r} is not one of {', '.join(CLAIMS)}, feature:NAME and given:NAME")
    return written


Attestations = Annotated[
    list[Annotated[Text, AfterValidator(_attestation)]],
    BeforeValidator(_attestations, json_schema_input_type=list[str] | str),
]


def _noun(value: Any) -> Any:
    """A word alone gets the plural that English spelling suggests."""
    forms = [value] if isinstance(value, str) else value
    if isinstance(forms, list) and len(forms) == 1 and isinstance(forms[0], str):
        return [forms[0], plural(forms[0].strip())]
    return forms


Word = Annotated[Text, Field(min_length=1, max_length=40)]
Noun = Annotated[
    list[Word],
    Field(min_length=2, max_length=2),
    BeforeValidator(_noun, json_schema_input_type=list[str] | str),
]
Jurisdiction = Literal["eu", "us", "nyc", "other"]
Jurisdictions = Annotated[
    list[Jurisdiction],
    BeforeValidator(_lower_case_list, json_schema_input_type=list[Jurisdiction] | Jurisdiction),
]


class ActionSpec(SpecSection):
    """Who resolves a finding, and by when."""

    metric: Text | None = key(None, "The criterion that this is for. Default: every criterion.")
    by: Texts | None = key(None, "The grouping that this is for. Default: every grouping.")
    severity: Literal["high", "medium", "low"] | None = key(
        None, "The owner's rating, printed beside the one that the verdict gives."
    )
    owner: Text | None = key(None, "Who resolves the finding. Default: `about.owner`.")
    due: Date | None = key(None, "The date by which it is to be resolved.")


class AboutSpec(SpecSection):
    """The owner's statements. Those left out are listed as open items at the sign-off."""

    model: Text | None = key(None, "The model's name and version.")
    owner: Text | None = key(None, "Who answers for the model.")
    purpose: Text | None = key(None, "What the model decides.")
    date: Date | None = key(None, "The report's date, as 2026-12-01. Default: today.")
    link: Text | None = key(None, "What a link is, as `Two customers share an account`.")
    period: Text | None = key(None, "The period that the data covers.")
    tolerance_set_by: Text | None = key(None, "Who set the tolerances.")
    tolerance_set_on: Date | None = key(None, "When they were set.")
    expires: Date | None = key(None, "The date by which the model must be audited again.")
    jurisdiction: Jurisdictions | None = key(
        None, "Whose clauses the clause map lists: `eu`, `us`, `nyc` or `other`. Default: all."
    )
    use: Literal["credit", "employment", "other"] | None = key(
        None, "What the model is used for, which narrows the clause map. Default: any use."
    )
    actions: list[ActionSpec] | None = key(
        None, "Owners and due dates. A finding takes the first entry that matches it."
    )
    unit: Text | None = key(None, "The unit of a model's amounts, such as `EUR`.")
    nouns: dict[Literal["case", "link", "user", "item"], Noun] = key(
        {}, "Your words for a `case`, `link`, `user` or `item`: a word, or singular and plural."
    )
    decisions: dict[Text, Text] = key(
        {}, "What deciding each outcome is called, as `{repaid: approved}`."
    )
    auditor: Text | None = key(None, "Who carried out the audit.")
    attested: Attestations = key(
        [],
        "What the owner vouches for: `unseen`, `outcomes`, `sampled_refusals`, `sampled_outcomes`,"
        " `survey`, `links`, `feature:NAME` or `given:NAME`.",
    )


class ReportSpec(SpecSection):
    """How the report looks."""

    paper: Literal["A4", "Letter"] = key("A4", "The PDF's page size.")
    colour: str = key("#1F3A5F", "The accent colour, in quotes.", pattern="^#[0-9a-fA-F]{6}$")
    logo: Text | None = key(None, "A PNG, JPEG or SVG for page 1.")
    templates: Text | None = key(None, "A folder of templates that replace the built-in ones.")
    identify: bool = key(False, "Print real ids and individuals' values in the documents.")
    pseudonymise: bool = key(False, "Replace node ids in the report, results and evidence.")

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.identify and self.pseudonymise:
            raise ValueError("give identify or pseudonymise, not both")
        return self
