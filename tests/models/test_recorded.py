import numpy as np
import pandas as pd
import pytest

from tests.support import audit, table

SCORES = np.linspace(0, 1, 400).round(3)


def keys(files, columns, **model):
    rows = pd.DataFrame({"node": files.nodes["customer_id"], **columns})[::-1]
    return {"raw": {"s.csv": rows.to_csv(index=False)}, "model": {"predictions": "s.csv"} | model}


def test_a_score_is_cut_at_the_cutoff_for_the_class_that_it_is_of(files):
    files.run(**keys(files, {"score": SCORES}, score_class="defaulted", cutoff=float(SCORES[120])))
    rows = table(files.out / "evidence/predictions.csv")
    assert list(rows["submitted"]) == ["repaid"] * 120 + ["defaulted"] * 280
    np.testing.assert_allclose(rows["submitted:repaid"].astype(float), 1 - SCORES)


def test_every_form_of_the_same_decisions_gives_the_same_findings(files):
    forms = (
        keys(files, {"score": SCORES}, score_class="repaid"),
        keys(files, {"repaid": SCORES, "defaulted": 1 - SCORES}),
        keys(files, {"prediction": np.where(SCORES > 0.5, "Repaid", "defaulted")}),
    )
    first, *others = (files.results(**form, remedies=False).findings for form in forms)
    assert first[0].value is not None
    assert others == [first, first]


def test_sections_that_need_the_model_say_so(files):
    results = files.run(**keys(files, {"prediction": files.nodes["outcome"]}))
    assert "needs the model" in results.mitigation.reason
    assert "needs the model" in results.remarks["counterfactuals"]
    assert "No paths were traced: this needs the model" in (files.out / "report.html").read_text()
    assert audit("verify", files.out).exit_code == 0
    assert "needs the model" in audit("explain", files.out, "C00001").stdout


@pytest.mark.parametrize(
    ("columns", "model", "message"),
    [
        ({"score": SCORES}, {}, "Set model.score_class"),
        ({"score": 100 * SCORES}, {"score_class": "repaid"}, "is not a probability"),
        ({"prediction": "maybe"}, {}, "row 2, column 'prediction': 'maybe'"),
        ({"repaid": 0.9, "defaulted": 0.9}, {}, "does not sum to 1"),
        ({"guess": "repaid"}, {}, "needs a column `prediction`"),
        ({"node": ["C00001"] * 400, "prediction": "repaid"}, {}, "has an earlier row too"),
        ({"node": ["C00001"], "prediction": "repaid"}, {}, "has no row for"),
    ],
)
def test_unusable_predictions_are_refused(files, columns, model, message):
    assert message in files.refusal(**keys(files, columns, **model))
