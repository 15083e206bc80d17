"""A stored audit is checked by its facts, so that rewording a sentence fails no folder."""

import pytest

from auditor.audits.opening import read_results
from auditor.folder.facts import differences
from auditor.statistics import assess
from tests.support import MEASURE_ONLY, ROOT, audit


def reworded(finding):
    return finding.model_copy(update={"reason": "Put another way.", "unassessed": ["And this."]})


def test_a_folder_verifies_and_repeats_after_its_reasons_are_reworded(files, monkeypatch):
    files.run(**MEASURE_ONLY)
    original = assess.finding_of
    made = []

    def finding_of(*arguments, **keys):
        made.append(reworded(original(*arguments, **keys)))
        return made[-1]

    monkeypatch.setattr(assess, "finding_of", finding_of)
    outcome = audit("verify", files.out, "--rerun")
    assert made and outcome.exit_code == 0, outcome.output


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-log", "format-2-recommender"])
def test_an_old_finding_differs_only_where_a_stored_fact_does(name):
    stored = read_results(ROOT / "tests/fixtures" / name / "results.json").findings[0]
    with_a_new_field = reworded(stored).model_copy(update={"stratum": "new"})
    assert not list(differences(stored, with_a_new_field, "finding"))
    (problem,) = differences(stored, stored.model_copy(update={"value": 0.123}), "finding")
    assert problem.startswith("finding.value is")


def test_an_old_pass_that_is_now_in_doubt_verifies_and_says_so():
    outcome = audit("verify", ROOT / "tests/fixtures/format-2-pooled")
    assert outcome.exit_code == 0, outcome.output
    assert "Today's rule puts 1 of its passes in doubt" in outcome.stdout
    assert "the overall figure hides a wider gap" in outcome.stdout
