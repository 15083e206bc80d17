"""What the spec's sections are made of. A key's description feeds the schema and the docs."""

import contextlib
import datetime
import re
from typing import Annotated, Any, Self, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def typed_date(value: Any) -> Any:
    """The date that a text can only mean. Anything else is left for the schema to judge."""
    if not isinstance(value, str) or re.match(r"\d{4}-\d\d-\d\d", value):
        return value
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[,./-]", " ", value)
    forms = [*NAMED_MONTH, "%Y %m %d", "%d %m %Y"]
    if "." not in value:  # with full stops, the day always comes first
        forms.append("%m %d %Y")
    readings = set()
    for form in forms:
        with contextlib.suppress(ValueError):
            readings.add(datetime.datetime.strptime(" ".join(words.split()), form).date())
    if len(readings) > 1:
        first, second = sorted(readings)[:2]
        raise ValueError(f"{value} could be {first} or {second}; write one of those")
    return readings.pop() if readings else value


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) or hasattr(value, "__fspath__") else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Scalar = str | float | bool
Text = Annotated[str, Field(max_length=2000), BeforeValidator(_text, json_schema_input_type=Scalar)]
Texts = Annotated[
    list[Text], BeforeValidator(_listed, json_schema_input_type=list[Scalar] | Scalar)
]
Date = Annotated[datetime.date, BeforeValidator(typed_date)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


def key(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class SpecSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def filled(self, *names: str) -> list[str]:
        """Those of these keys that have a value."""
        return [name for name in names if getattr(self, name) not in (None, [], {})]

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which keys that were not given have these values, and still count as unset."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.with_sections(**defaults | given)

    def states(self, key: str) -> bool:
        """Whether a dotted key has a value other than its default, in any entry of a list."""
        name, _, rest = key.partition(".")
        value = getattr(self, name)
        if not rest:
            default = type(self).model_fields[name].default
            return getattr(value, "enabled", value) != getattr(default, "enabled", default)
        return any(each.states(rest) for each in (value if isinstance(value, list) else [value]))

    def with_sections(self, **sections: Any) -> Self:
        """A copy with these values, in which the same keys count as given."""
        copy = type(self).model_construct(self.model_fields_set, **dict(self) | sections)
        return cast(Self, copy)
