"""Following `remedy/README.md` gives its own ten answers, and every decision of `apply`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import auditor
from tests.commands.formulas import followed, ten_rows
from tests.support import Files

SIZE = 12_000


def applicants(seed, size=SIZE):
    """The score is blind to income, and marks women down."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "SEX": random.choice([0, 1], size),
            "age": random.integers(18, 80, size),
            "annual income": random.normal(40_000, 9000, size).round(),
            "region": random.choice(["north", "south", "east"], size),
        }
    )
    merit = (rows["annual income"] - 38_000) / 6000 + 0.5 * (rows["region"] == "east")
    hunch = random.normal(size=size)
    rows["outcome"] = np.where(random.random(size) < expit(merit + hunch), "good", "bad")
    rows["score"] = expit(hunch + 0.2 * merit + 0.8 - 0.9 * rows["SEX"]).round(4)
    rows["cost"] = (500 + 60 * merit + random.normal(0, 30, size)).round(2)
    rows["price"] = (500 + 20 * merit + 25 * hunch + 40 * rows["SEX"]).round(2)
    rows["points"] = (600 + 300 * (rows["score"] - 0.5)).round()
    rows["percent"] = 100 * rows["score"]
    rows["annual income"] = rows["annual income"].mask(random.random(size) < 0.03)
    rows["SEX"] = rows["SEX"].mask(random.random(size) < 0.02)
    return rows


DATA = {
    "label": "outcome",
    "favourable": "good",
    "features": ["annual income", "region"],
    "rename": {"SEX": "sex"},
    "recode": {"sex": {"0": "male", "1": "female"}},
}
SCORE = {"score": "score", "score_class": "good", "cutoff": 0.5}
POINTS = SCORE | {"score": "points", "cutoff": 600}
PERCENT = SCORE | {"score": "percent", "score_scale": "percent", "cutoff": 50}
PRICE = {"score": "price", "output": "amount"}
SEX = {"by": "sex"}


@pytest.mark.filterwarnings("ignore:.*blank")
@pytest.mark.parametrize(
    ("model", "group", "remedy"),
    [
        (SCORE, SEX, "rescoring"),
        (POINTS, SEX, "rescoring"),
        (PERCENT, SEX, "rescoring"),
        (POINTS, SEX | {"protected": "female"}, "group_cutoffs"),
        (SCORE, {"by": ["sex", "age"], "bands": {"age": [50]}}, "group_cutoffs"),
        (PRICE, SEX, "rescoring"),
        (PRICE, SEX, "group_correction"),
    ],
)
def test_the_formula_for_a_log_gives_every_answer(tmp_path, model, group, remedy):
    spec = {"data": DATA, "model": model, "groups": [group], "causes": False}
    spec["remedies"] = {"try": [remedy], "may_use_group": True}
    spec["mitigation"] = {"max_accuracy_loss": 0.05}
    if model is PRICE:
        spec["data"] = DATA | {"label": "cost", "favourable": "lower"}
        spec["criteria"] = [{"metric": "mean_gap", "tolerance": 10}]
    results = auditor.run(spec, data=applicants(0), out=tmp_path / "audit", pdf=False)
    assert results.recommendation.remedy == remedy
    readme = (tmp_path / "audit/remedy/README.md").read_text(encoding="utf-8")
    assert "[sex]" not in readme
    check_its_ten_rows(readme)

    batch = applicants(1, 2000).drop(columns=["outcome", "cost"])
    theirs = auditor.load_remedy(tmp_path / "audit")(batch)
    ours = followed(readme, batch.assign(**{"decision today": theirs["submitted"]}))
    assert (theirs["recommended"] != theirs["submitted"]).sum() > 50
    if model is PRICE:
        assert ours["amount"] == pytest.approx(theirs["recommended"], abs=1e-3)
    else:
        assert (ours["decision"] == theirs["recommended"]).all()


def check_its_ten_rows(readme):
    rows, links = ten_rows(readme)
    answers = rows.columns.intersection(["new", "decision", "amount"])
    found = followed(readme, rows.drop(columns=answers), links)
    assert len(rows) == 10 and len(answers)
    assert "decision" not in rows or (rows["decision"] != rows["decision today"]).any()
    for name in answers:
        assert list(found[name]) == pytest.approx(list(rows[name]), abs=2e-4)


@pytest.mark.parametrize("remedy", ["rescoring", "rescoring_and_cutoffs"])
def test_the_formula_for_a_graph_gives_its_ten_answers(tmp_path, remedy):
    files = Files(tmp_path, size=4000)
    keys = {"remedies": {"try": ["rescoring", remedy]}, "mitigation": False}
    results = files.run(explanations=False, causes=False, **keys)
    readme = (files.out / "remedy/README.md").read_text(encoding="utf-8")
    assert results.recommendation.remedy == remedy and "mean(q)" in readme
    check_its_ten_rows(readme)


def test_with_no_advice_it_says_so(tmp_path):
    spec = {"data": DATA, "model": SCORE, "groups": [SEX], "remedies": False, "causes": False}
    auditor.run(spec, data=applicants(0, 500), out=tmp_path / "audit", pdf=False)
    assert "advises no remedy" in (tmp_path / "audit/remedy/README.md").read_text(encoding="utf-8")
