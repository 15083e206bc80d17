"""What the spec's sections are made of. A key's description feeds the schema and the docs."""

import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from auditor.spec.dates import typed_date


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


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) not in (None, [], {})]
