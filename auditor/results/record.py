"""What every result record shares."""

import base64
import io
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Interval = tuple[float, float]
Verdict = Literal["within", "exceeds", "inconclusive", "not_assessable"]
Subject = Literal["submitted", "mitigated", "alternative", "recommended"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    id_fields: ClassVar[tuple[str, ...]] = ()  # those that hold ids, which documents hide


class Skipped(Record):
    """A stage that could not apply. The report prints the reason."""

    skipped: Literal[True] = True
    reason: str


def _encode(array: np.ndarray) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getvalue()).decode()


def _decode(value: Any) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    return np.load(io.BytesIO(base64.b64decode(value)), allow_pickle=False)


# An array in a stage's result, so that the stage cache can store it without pickling.
Array = Annotated[np.ndarray, PlainValidator(_decode), PlainSerializer(_encode, when_used="json")]
