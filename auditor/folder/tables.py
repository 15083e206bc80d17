"""Evidence CSV files, in which no text can run as a spreadsheet formula."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from auditor.graph.column import NUMBER

RISKY = r"[=+\-@\t\r']"


def as_text(values: Any) -> Any:
    """Puts an apostrophe before text that opens like a formula, or with an apostrophe."""
    text = pd.Series(values, dtype="str")
    return text.mask(text.str.match(RISKY) & ~text.str.fullmatch(NUMBER), "'" + text).to_numpy(
        dtype=object
    )


def write_csv(file: Path, columns: Mapping[str, Any]) -> None:
    headed = dict(zip(as_text(list(columns)), columns.values(), strict=True))
    pd.DataFrame(headed).to_csv(file, index=False, lineterminator="\n", encoding="utf-8")


def read_csv(file: Path) -> pd.DataFrame:
    """Every cell as the text that `as_text` was given."""
    return without_escapes(pd.read_csv(file, dtype="str", keep_default_na=False, encoding="utf-8"))


def without_escapes(frame: pd.DataFrame) -> pd.DataFrame:
    """Undoes `as_text` in every column of text."""
    texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    return frame.assign(**{name: frame[name].str.removeprefix("'") for name in texts})


def group_column(grouping: str | list[str]) -> str:
    return "group:" + (grouping if isinstance(grouping, str) else "+".join(grouping))
