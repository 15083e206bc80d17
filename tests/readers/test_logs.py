"""One table of recorded outputs, with no links."""

import numpy as np
import pandas as pd
import pytest
import yaml

from auditor.errors import InputError
from auditor.scaffold.example_log import SPEC, log_table
from auditor.tables.column import Column
from auditor.tables.periods import read_periods
from tests.models.submitting import submit
from tests.support import python

LOG = log_table(600)


def submitted_log(folder, log=LOG, data=None, **model):
    spec = yaml.safe_load(SPEC)
    log.to_csv(folder / "log.csv", index=False)
    spec["data"] |= data or {}
    spec["model"] |= model
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    return submit(folder / "spec.yaml")


def test_points_are_cut_on_their_own_scale_and_every_row_is_tested(tmp_path):
    dataset, submitted = submitted_log(tmp_path)
    np.testing.assert_array_equal(submitted.outputs.decisions, LOG["bureau_score"] >= 660)
    assert not submitted.scale.is_probability
    scores = submitted.scale.to_score(submitted.outputs.scores[:, 1])
    np.testing.assert_allclose(scores, LOG["bureau_score"])
    assert len(dataset.test) == len(LOG)
    np.testing.assert_array_equal(dataset.clusters, pd.factorize(LOG["household"])[0])


def test_percentages_are_probabilities(tmp_path):
    log = LOG.assign(bureau_score=LOG["bureau_score"] / 10)
    submitted = submitted_log(tmp_path, log, cutoff=66, score_scale="percent")[1]
    np.testing.assert_allclose(submitted.outputs.scores[:, 1], LOG["bureau_score"] / 1000)
    np.testing.assert_array_equal(submitted.outputs.decisions, LOG["bureau_score"] >= 660)


def test_a_log_needs_no_labels_and_a_repeated_id_is_one_cluster(tmp_path):
    data = {"label": None, "cluster": None, "id": "household"}
    dataset, submitted = submitted_log(tmp_path, LOG.drop(columns="outcome"), data)
    assert dataset.known.classes == ["not repaid", "repaid"]
    np.testing.assert_array_equal(submitted.outputs.decisions, LOG["bureau_score"] >= 660)
    np.testing.assert_array_equal(dataset.clusters, pd.factorize(LOG["household"])[0])


@pytest.mark.parametrize(
    ("data", "model", "message"),
    [
        ({}, {"cutoff": 0.5}, "model.cutoff is 0.5, but bureau_score runs from"),
        ({}, {"cutoff": None}, "Set model.cutoff on the scores' own scale"),
        ({"row_weight": "weight"}, {}, "row 2, column 'weight': '0' is not a weight above 0"),
    ],
)
def test_a_log_that_would_be_misread_is_refused(tmp_path, data, model, message):
    with pytest.raises(InputError, match=message):
        submitted_log(tmp_path, LOG.assign(weight=LOG.index), data, **model)


def periods_of(*cells):
    found = read_periods(Column("log.csv", "when", pd.Series(cells)))
    return [found.names[code] for code in np.argsort(found.codes).argsort()], found.codes.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ("2026-01-31 09:30", "2025-12-01 17:00"),
        ("31/01/2026", "01/12/2025"),
        ("01/31/2026", "12/01/2025"),
        ("02.01.2026", "01.12.2025"),
        ("Jan 2026", "Dec 2025"),
        (202601, 202512),
        (pd.Timestamp("2026-01-31"), pd.Timestamp("2025-12-01")),
    ],
)
def test_dates_become_months_in_date_order(cells):
    assert periods_of(*cells) == (["2026-01", "2025-12"], [1, 0])


@pytest.mark.parametrize(
    "cells", [("Q1 2026", "Q4 2025"), ("week 10", "week 9"), ("April", "March")]
)
def test_named_periods_are_put_in_order(cells):
    assert periods_of(*cells) == (list(cells), [1, 0])


@pytest.mark.parametrize(
    ("cells", "message"),
    [(("01/02/2026", "03/04/2026"), "day or its month first"), ((45674, 45702), "count of days")],
)
def test_dates_that_could_be_misread_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        periods_of(*cells)


WITHOUT_TORCH = """
import sys
from auditor.cli import main
for command in ("init . --example --kind log", "check spec.yaml", "run spec.yaml --no-pdf"):
    main(command.split(), standalone_mode=False)
assert not {"torch", "torch_geometric"} & set(sys.modules)
"""


def test_the_example_log_is_audited_without_torch_and_its_month_is_named(tmp_path):
    done = python("-c", WITHOUT_TORCH, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    summary = (tmp_path / "spec-audit/summary.md").read_text()
    assert "2025-09" in summary and "2025-08" not in summary.partition("2025-09")[0]
