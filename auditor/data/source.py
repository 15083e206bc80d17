"""A graph as it was read, before any split is drawn."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from auditor.data.column import Categories, Column
from auditor.data.graph import Arcs, Features, Links
from auditor.data.table import Table
from auditor.spec.schema import DataSpec

MAX_CLASSES = 200


@dataclass(frozen=True, eq=False)
class Source:
    """`features` is a ready matrix, or the columns to encode once the training nodes are known.

    `declared` holds the messages that a supplied model is to get, self-loops and all.
    """

    description: str
    ids: np.ndarray
    links: Links
    declared: Arcs | None
    attributes: Table
    features: Features | list[Column]
    label: str
    labels: Categories
    split: Column | None = None
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    in_memory: bool = False


def read_labels(column: Column, spec: DataSpec, *, negative_is_blank: bool = False) -> Categories:
    blank = [*spec.unlabelled, *(["-1"] if negative_is_blank else [])]
    advice = "A label names a class: is data.label the right column?"
    return column.categories(blank=blank, limit=MAX_CLASSES, advice=advice)
