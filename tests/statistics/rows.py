"""The same people as rows of decisions and as rows of amounts, each with its criterion."""

import numpy as np
import pytest

from auditor.spec.schema import Criterion
from auditor.statistics.amount_rows import AmountRows
from auditor.statistics.class_rows import ClassRows

SIZE = 12_000


def population(*chances, size=SIZE, seed=0):
    """Returns each person's group, and whether they are served well, at their group's chance."""
    random = np.random.default_rng(seed)
    groups = random.integers(len(chances), size=size)
    return groups, random.random(size) < np.array(chances)[groups]


def _shared(groups):
    names = list("abc")[: groups.max() + 1]
    return {"groups": groups, "names": names, "clusters": np.arange(len(groups))}


def as_decisions(groups, served, **fields):
    decisions = served.astype(int)
    own = {"labels": decisions, "decisions": decisions, "probabilities": None}
    rows = ClassRows(classes=["no", "yes"], favourable=1, **own, **_shared(groups), **fields)
    return rows, Criterion(metric="statistical_parity", tolerance=0.1)


def as_amounts(groups, served, **fields):
    if "strata" in fields:
        fields |= {"factors": fields["strata"][:, None].astype(float), "numeric": (False,)}
    amounts = 100.0 * served
    rows = AmountRows(predictions=amounts, amounts=amounts, better=1, **_shared(groups), **fields)
    return rows, Criterion(metric="mean_gap", tolerance=10)


both_kinds = pytest.mark.parametrize("kind", [as_decisions, as_amounts])
