"""`audit apply` matches new data to the audited by name, and refuses what does not fit."""

import copy
import json
import shutil
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch_geometric.nn import GraphSAGE

import auditor
from auditor.errors import InputError
from auditor.scaffold.example_payments import payments_files
from auditor.scaffold.example_recommender import recommender_files
from auditor.tables.ranges import ColumnRange
from benchmarks.hidden_logs import OPPORTUNITY, log_of, people
from tests.support import FEATURES, ROOT, Files, audit, table

pytestmark = pytest.mark.xdist_group("apply")
QUICK = {"explanations": False, "causes": False, "mitigation": False}
CUTOFFS = {"remedies": {"try": ["group_cutoffs"], "may_use_group": True}, **QUICK}
FACTORY = "from torch_geometric.nn import GraphSAGE\nbuild = lambda: GraphSAGE(4, 8, 2, 2)\n"


class Audited:
    """A finished audit, and its remedy on changed copies of its inputs."""

    def __init__(self, folder, remedy):
        self.folder, self.remedy = folder, remedy
        auditor.run(folder / "spec.yaml", pdf=False, trust_code=True)
        self.spec = yaml.safe_load((folder / "spec.yaml").read_text(encoding="utf-8"))
        self.expected = self.apply()

    def copy(self, to):
        return shutil.copytree(self.folder, to / "new", ignore=shutil.ignore_patterns("spec-audit"))

    def apply(self, inputs=None, spec=None):
        inputs = inputs or self.folder
        (inputs / "new.yaml").write_text(yaml.safe_dump(spec or self.spec, sort_keys=False))
        options = {"remedy": self.remedy, "trust_code": True}
        rows = auditor.apply(self.folder / "spec-audit", inputs / "new.yaml", **options)
        keys = [key for key in ("node", "rank") if key in rows]
        return rows.set_index(keys).sort_index()[["submitted", "recommended"]]

    def changed(self, to, file, change, spec=None):
        inputs = self.copy(to)
        change(table(inputs / file)).to_csv(inputs / file, index=False)
        return self.apply(inputs, spec)

    def stating(self, section, **keys):
        return self.spec | {section: self.spec[section] | keys}


def written(folder, files, **keys):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    spec = yaml.safe_load(files["spec.yaml"]) | keys
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return folder


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("baseline"), 600)
    files.nodes["owner"] = np.where(files.nodes["missed_payments"] == "0", "True", "False")
    files.spec(model={"epochs": 30}, groups=[{"by": "sex", "protected": "female"}], **CUTOFFS)
    return Audited(files.folder, "group_cutoffs")


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("module"), 600)
    numbers = files.nodes[FEATURES].astype(float)
    files.nodes[FEATURES] = ((numbers - numbers.mean()) / numbers.std()).round(4)
    torch.manual_seed(1)
    save_file(GraphSAGE(4, 8, 2, 2).state_dict(), files.folder / "w.safetensors")
    model = {"factory": "m.py:build", "weights": "w.safetensors", "epochs": 2}
    data = {"features": FEATURES}
    files.spec(data, {"m.py": FACTORY}, model=model, **CUTOFFS)
    return Audited(files.folder, "group_cutoffs")


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    keys = {"model": {"epochs": 100}, "remedies": {"try": ["link_rule"]}, **QUICK}
    return Audited(
        written(tmp_path_factory.mktemp("typed"), payments_files(1000), **keys), "link_rule"
    )


@pytest.fixture(scope="module")
def lists(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    files = recommender_files(200, 100)
    random = np.random.default_rng(0)
    for name in ("users", "films"):
        ids = [line.split(",")[0] for line in files[f"{name}.csv"].splitlines()]
        vectors = pd.DataFrame(random.random((len(ids) - 1, 4)), pd.Index(ids[1:], name=ids[0]))
        if name == "films":
            counts = pd.Series(ids[1:]).map(files["viewings.csv"].count).to_numpy()
            vectors = vectors.add(0.2 * (counts > np.quantile(counts, 0.8)), axis=0)
        files[f"{name}-vectors.csv"] = vectors.add_prefix("e").to_csv()
    model = {"embeddings": {"user": "users-vectors.csv", "film": "films-vectors.csv"}}
    keys = {"model": model, "remedies": {"max_usefulness_loss": 0.9}}
    keys["groups"] = [{"by": "degree", "of": "film", "quantile": 0.8}]
    keys["criteria"] = [{"metric": "exposure_ratio"}]
    return Audited(written(folder, files, **keys), "rerank")


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    rows = people(np.random.default_rng(0), 3000, 0.8)
    rows["score"] = (300 + 550 * rows["score"]).round()
    inputs = log_of(rows, OPPORTUNITY).stating(model={"cutoff": 575}, **CUTOFFS)
    return Audited(inputs.write(tmp_path_factory.mktemp("points")).parent, "group_cutoffs")


def shuffled(value, random):
    """A spec with its keys, its types and its lists of features in another order."""
    if not isinstance(value, dict):
        return value
    items = [(key, shuffled(each, random)) for key, each in value.items()]
    random.shuffle(items)
    return {key: each[::-1] if key == "features" else each for key, each in items}


@pytest.mark.parametrize("name", ["baseline", "module", "typed", "lists"])
@settings(max_examples=3)
@given(random=st.randoms(), as_parquet=st.booleans())
def test_what_must_not_matter_changes_no_decision(
    request, tmp_path_factory, name, random, as_parquet
):
    audited = request.getfixturevalue(name)
    inputs = audited.copy(tmp_path_factory.mktemp("shuffled"))
    spec = shuffled(copy.deepcopy(audited.spec), random)
    for link in spec["data"]["edges"].values() if name in ("typed", "lists") else ():
        link["source"], link["target"] = link["target"], link["source"]
    text = yaml.safe_dump(spec, sort_keys=False)
    for file in inputs.glob("*.csv"):
        rows = table(file).sample(frac=1, random_state=random.randrange(99))
        rows = rows[random.sample(list(rows), rows.shape[1])]
        rows = rows.replace(r"^([A-Z]\d{4,})$", r"new-\1", regex=True)
        rows.to_csv(file, index=False)
        if as_parquet:
            rows.to_parquet(file.with_suffix(".parquet"), index=False)
    text = text.replace(".csv", ".parquet") if as_parquet else text
    found = audited.apply(inputs, yaml.safe_load(text))
    found = found.reset_index().replace("^new-", "", regex=True)
    assert (audited.expected["submitted"] != audited.expected["recommended"]).any()
    assert found.equals(audited.expected.reset_index())


def test_true_may_now_be_written_as_1(baseline, tmp_path):
    found = baseline.changed(
        tmp_path, "nodes.csv", lambda rows: rows.replace({"True": "1", "False": "0"})
    )
    assert found.equals(baseline.expected)


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("region", lambda cells: "new " + cells),
        ("sex", lambda cells: cells.str[:1]),
        ("sex", lambda cells: ""),
        ("income", lambda cells: ""),
        ("income", lambda cells: cells.astype(float) * 1000),
        ("income", lambda cells: cells.astype(float) / 1000),
    ],
)
def test_a_column_of_another_kind_is_refused_by_name(baseline, tmp_path, column, change):
    with pytest.raises(InputError, match=f"nodes.csv, column '{column}'"):
        baseline.changed(
            tmp_path, "nodes.csv", lambda rows: rows.assign(**{column: change(rows[column])})
        )


def test_ordinary_drift_is_reported_and_scored(baseline, tmp_path):
    def richer(rows):
        return rows.assign(income=rows["income"].astype(float) * 1.6)

    with pytest.warns(UserWarning, match="column 'income' runs from .* Every row was used"):
        assert len(baseline.changed(tmp_path, "nodes.csv", richer)) == 600
    with warnings.catch_warnings(action="error"):
        baseline.apply()


@pytest.mark.parametrize("name", ["baseline", "module"])
def test_one_person_with_no_links_is_scored(request, tmp_path, name):
    audited = request.getfixturevalue(name)
    inputs = audited.copy(tmp_path)
    table(inputs / "edges.csv")[:0].to_csv(inputs / "edges.csv", index=False)
    everybody = audited.apply(inputs)
    table(inputs / "nodes.csv")[:1].to_csv(inputs / "nodes.csv", index=False)
    assert audited.apply(inputs).equals(everybody[:1])


@pytest.mark.parametrize("query", ["index == 0", "group == 'B'", "score < '500'"])
def test_a_batch_of_one_row_or_group_or_all_under_the_cut_off_is_scored(points, tmp_path, query):
    found = points.changed(tmp_path, "log.csv", lambda rows: rows.query(query))
    assert len(found) and found.equals(points.expected.loc[found.index])


@pytest.mark.parametrize("count", [1, 500])
def test_probabilities_are_refused_where_points_were_audited(points, tmp_path, count):
    with pytest.raises(InputError, match="on another scale"):
        points.changed(tmp_path, "log.csv", lambda rows: rows[:count].assign(score=0.6))


def test_another_module_is_refused_and_a_new_comment_is_not(module, tmp_path):
    inputs = module.copy(tmp_path)
    with pytest.raises(InputError, match="synthetic probe"):
        module.apply(inputs, module.stating("model", weights=None, untrained=True))
    (inputs / "m.py").write_text(FACTORY + "# a comment")
    with pytest.warns(UserWarning, match="answers a probe as it did"):
        assert module.apply(inputs).equals(module.expected)
    (inputs / "m.py").write_text(FACTORY.replace("2, 2)", "2, 2, act='tanh')"))
    with pytest.raises(InputError, match="synthetic probe"):
        module.apply(inputs)


def test_a_command_whose_hidden_settings_changed_is_refused(tmp_path):
    script = """
import json, sys
import pandas as pd
for line in sys.stdin:
    request = json.loads(line)
    nodes = pd.read_parquet(request["nodes"])
    score = (1 - float(open("slope").read()) * nodes["utilisation"]).clip(0, 1)
    nodes[["customer_id"]].assign(score=score).to_parquet(request["out"])
    print("done", flush=True)
"""
    model = {"command": [sys.executable, "s.py"], "score_class": "repaid", "epochs": 2}
    Files(tmp_path).spec(raw={"s.py": script, "slope": "1"}, model=model, **CUTOFFS)
    audited = Audited(tmp_path, "group_cutoffs")
    assert "C0" not in (tmp_path / "spec-audit/remedy/signature.json").read_text()
    (tmp_path / "slope").write_text("0.8")
    with pytest.raises(InputError, match="synthetic probe"):
        audited.apply()


def test_a_remedy_for_the_baseline_is_not_applied_to_another_model(baseline):
    with pytest.raises(InputError, match="its remedy is for that model"):
        baseline.apply(spec=baseline.stating("model", predictions="nodes.csv"))


def test_rescaled_embeddings_are_refused(lists, tmp_path):
    def smaller(rows):
        return (rows.set_index("film_id").astype(float) / 100).reset_index()

    with pytest.raises(InputError, match="on another scale"):
        lists.changed(tmp_path, "films-vectors.csv", smaller)


def test_re_ranking_keeps_the_printed_threshold(lists, tmp_path):
    inputs = lists.copy(tmp_path)
    rows = auditor.apply(lists.folder / "spec-audit", inputs / "spec.yaml", remedy="rerank")
    results = json.loads((lists.folder / "spec-audit/results.json").read_bytes())
    degree = rows["recommended"].map(table(inputs / "viewings.csv")["film_id"].value_counts())
    low = degree.fillna(0) <= results["item_groupings"][0]["threshold"]
    assert (low == (rows["group"] == "low")).all() and 0 < low.mean() < 1


def test_a_remedy_saved_in_format_2_keeps_working_and_is_checked(tmp_path):
    old = ROOT / "tests/fixtures/format-2"
    files = Files(tmp_path)
    assert len(auditor.apply(old, files.spec(), remedy="link_rule")) == 400
    files.nodes["income"] = files.nodes["income"].astype(float) * 1000
    with pytest.raises(InputError, match="column 'income'"):
        auditor.apply(old, files.spec(), remedy="link_rule")


def test_its_own_output_is_replaced_only_while_it_is_untouched(points, tmp_path):
    out = tmp_path / "out.csv"
    command = ["apply", points.folder / "spec-audit", points.folder / "spec.yaml", "--out", out]
    assert audit(*command).exit_code == audit(*command).exit_code == 0
    table(out).assign(outcome="good").to_csv(out, index=False)
    assert audit(*command).exit_code == 2 and "outcome" in table(out)


def test_a_column_about_zero_is_refused_once_it_is_divided_by_100():
    audited, new = np.random.default_rng(0).normal(size=(2, 500))
    known = ColumnRange.of_numbers("z", audited)
    known.check_numbers(new, "z")
    with pytest.raises(InputError, match="does not cover such data"):
        known.check_numbers(new / 100, "z")


@pytest.mark.parametrize("spread", [0.3, 0.6, 1.0])
def test_monthly_income_is_refused_where_yearly_was_audited(spread):
    audited, new = np.random.default_rng(0).lognormal(10, spread, size=(2, 2000))
    known = ColumnRange.of_numbers("income", audited)
    known.check_numbers(new, "income")
    with pytest.raises(InputError, match="does not cover such data"):
        known.check_numbers(new / 12, "income")


def test_one_score_near_zero_is_not_on_another_scale_than_scores_about_zero():
    known = ColumnRange.of_numbers("score", np.random.default_rng(0).normal(size=2000))
    known.check_numbers(np.array([1e-5]), "score", strictly=True)


def test_a_column_that_is_mostly_zero_is_no_drift_from_itself():
    random = np.random.default_rng(0)
    audited, new = random.lognormal(size=(2, 20_000)) * (random.random((2, 20_000)) < 0.05)
    known = ColumnRange.of_numbers("words", audited)
    known.check_numbers(new, "words")
    with pytest.raises(InputError, match="does not cover such data"):
        known.check_numbers(new * 1000, "words")


PREPROCESS = """
import numpy as np

def features(table):
    income = (table["income"] - 40_000) / 10_000
    return np.column_stack([income, *(table["area"] == each for each in ("a", "b", "c"))])
"""


@pytest.fixture(scope="module")
def preprocessing(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("preprocessing"), 600)
    files.nodes["income"] = 30_000 + 30 * np.arange(600)
    files.nodes["area"] = np.tile(["a", "b", "c", "c"], 150)
    files.nodes["batch"] = np.tile(["first", "second"], 300)
    torch.manual_seed(0)
    save_file(GraphSAGE(4, 8, 2, 2).state_dict(), files.folder / "model.safetensors")
    model = {"factory": "model.py:build", "preprocess": "model.py:features"}
    raw = {"model.py": FACTORY + PREPROCESS}
    files.spec(raw=raw, model=model | {"weights": "model.safetensors"}, **QUICK)
    return Audited(files.folder, None)


@pytest.mark.parametrize(
    ("column", "change"), [("area", str.upper), ("income", lambda each: int(each) / 1000)]
)
def test_a_column_that_preprocessing_reads_is_checked(preprocessing, tmp_path, column, change):
    def changed(nodes):
        return nodes.assign(**{column: nodes[column].map(change)})

    with pytest.raises(InputError, match=f"column '{column}'"):
        preprocessing.changed(tmp_path, "nodes.csv", changed)


def test_a_column_that_preprocessing_does_not_read_may_change(preprocessing, tmp_path):
    rows = preprocessing.changed(tmp_path, "nodes.csv", lambda nodes: nodes.assign(batch="third"))
    assert rows.equals(preprocessing.expected)
