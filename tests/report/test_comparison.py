"""A comparison names each change in the spec, even one whose values it may not show."""

from auditor.audits.opening import read_results
from auditor.report.documents.comparison import comparison
from tests.support import ROOT


def with_model(**keys):
    results = read_results(ROOT / "tests/fixtures/format-3/lending/audit/results.json")
    spec = results.provenance.spec | {"model": keys}
    provenance = results.provenance.model_copy(update={"spec": spec})
    return results.model_copy(update={"provenance": provenance})


def test_a_changed_argument_is_named_but_not_shown():
    old = with_model(command=["score", "--release", "spring"], arguments={"a": {"b": "spring"}})
    new = with_model(command=["score", "--release", "autumn"], arguments={"a": {"b": "autumn"}})
    text = comparison(old, new)
    assert "model.command: a withheld part changed." in text
    assert "model.arguments.a: a withheld part changed." in text
    assert "spring" not in text and "autumn" not in text
    assert "withheld part" not in comparison(old, old)


def test_a_new_zero_is_a_change_but_a_switch_that_is_off_is_not():
    text = comparison(with_model(), with_model(dropout=0, untrained=False))
    assert "model.dropout: not set became 0." in text
    assert "untrained" not in text
