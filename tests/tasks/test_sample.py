"""Audits that score in blocks and work on a sample, against the same module on the whole graph."""

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from torch_geometric import nn

import auditor
from auditor.cli import terminal
from auditor.graph.features import encoded_graph, fit_encoder
from auditor.models.kinds import in_blocks
from auditor.readers.reading import read_source
from auditor.spec.loader import load
from tests.support import FEATURES, MEASURE_ONLY, Files, audit, table
from tests.tasks.large import in_parquet

BRIEF = {
    "mitigation": {"candidates": 1, "steps": 15},
    "explanations": {"traced": 5, "comparators": 1},
}


def results_of(spec, **options):
    return auditor.run(spec, pdf=False, trust_code=True, **options)


def submitted(results):
    return [(f.value, *f.interval) for f in results.findings if f.subject == "submitted"]


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """A trained GCN as a team's module, audited on a sample."""
    files = Files(tmp_path_factory.mktemp("sampled"), size=3000)
    trained = results_of(
        in_parquet(files, None, model={"hidden": 16}, sample=1000, **MEASURE_ONLY),
        out=files.folder / "a",
    )
    assert "trained on a random 500 of the 1,800" in trained.model.notes[-1]
    assert trained.model.accuracy.value > trained.model.commonest.value + 0.05
    model = {"weights": "a/evidence/model.pt"}
    spec = in_parquet(files, model=model, sample=800, remedies={"try": ["link_rule"]}, **BRIEF)
    return files, spec, model, results_of(spec)


def module_scores(files, without=None):
    """The stock class on the whole graph, less some links."""
    nodes = pd.read_parquet(files.folder / "nodes")
    pairs = pd.read_parquet(files.folder / "edges.parquet").to_numpy()
    gone = set() if without is None else set(map(frozenset, without.astype(int).to_numpy()))
    pairs = np.array([list(each) for each in set(map(frozenset, pairs)) - gone])
    ends = torch.tensor(pd.Index(nodes["customer_id"]).get_indexer(pairs.ravel()).reshape(-1, 2).T)
    module = nn.GCN(4, 16, 2, 2)
    module.load_state_dict(torch.load(files.folder / "a/evidence/model.pt", weights_only=True))
    x = torch.tensor(nodes[FEATURES].to_numpy()).float()
    return (
        module.eval()(x, torch.hstack([ends, ends.flip(0)])).softmax(dim=1)[:, 1].detach().numpy()
    )


@pytest.mark.xdist_group("sampled")
def test_every_score_is_the_modules_own_on_the_whole_graph(sampled):
    files, _, _, results = sampled
    rows = pd.read_csv(files.out / "evidence/predictions.csv")
    np.testing.assert_allclose(rows["submitted:repaid"], module_scores(files), atol=1e-5)
    removed = table(files.out / "evidence/removed_edges.csv")
    chosen = rows["mitigated"].notna()
    assert len(removed) == results.mitigation.removed > 0 and chosen.sum() == 800
    expected = module_scores(files, removed)[chosen]
    np.testing.assert_allclose(rows["mitigated:repaid"][chosen], expected, atol=1e-4)


@pytest.mark.xdist_group("sampled")
def test_the_sample_is_disclosed_and_the_folder_verifies_and_explains(sampled):
    files, _, _, results = sampled
    assert (results.scope.sample.test, results.scope.split["test"]) == (480, 600)
    html = (files.out / "report.html").read_text()
    assert "a random 480 test cases" in html and "trial graph" in html
    assert results.paths and all(each.exact and each.residual < 1e-6 for each in results.paths)
    assert results.counterfactuals and results.causes.parts and results.flips.cases
    assert "Groups shuffled" not in html and "sampled test decisions" in html
    assert "sampled rows were searched" in results.remarks["slices"]
    assert audit("verify", files.out).exit_code == 0
    rows = pd.read_csv(files.out / "evidence/predictions.csv")
    outside = rows[rows["mitigated"].isna()].nlargest(1, "degree")
    told = audit("explain", files.out, outside["node"].item(), "--json", "--trust-code")
    after = yaml.safe_load(told.stdout)["paths"]["after"][1]
    removed = table(files.out / "evidence/removed_edges.csv")
    assert after == pytest.approx(module_scores(files, removed)[outside.index[0]], abs=1e-4)


@pytest.mark.xdist_group("sampled")
def test_the_link_rule_is_measured_as_it_will_be_applied(sampled):
    files, _, model, results = sampled
    (rule,) = (each for each in results.options[1:] if each.remedy == "link_rule")
    rows = pd.read_csv(files.out / "evidence/predictions.csv")
    measured = rows["split"] == "test"
    for sample in (1000, False):
        spec = in_parquet(files, model=model, sample=sample)
        applied = auditor.apply(files.out, spec, remedy="link_rule", trust_code=True)
        assert (applied["recommended"] != applied["submitted"]).sum() > 20
        assert (applied["recommended"] == rows["label"])[measured].mean() == pytest.approx(
            rule.quality
        )


@pytest.mark.parametrize("directed", [False, True])
def test_a_large_graph_is_sampled_unasked_with_the_same_findings(files, monkeypatch, directed):
    keys = MEASURE_ONLY | {"groups": [{"by": "sex"}], "criteria": [{"metric": "calibration"}]}
    spec = in_parquet(files, "sage", {"directed": directed}, **keys)
    whole = results_of(spec)
    monkeypatch.setattr("auditor.readers.large_tables.MANY_LINKS", 100)
    large = results_of(spec)
    assert large.scope.sample and not whole.scope.sample
    np.testing.assert_allclose(submitted(large), submitted(whole), atol=1e-6)
    assert large.scope.groupings[0].groups == whole.scope.groupings[0].groups


def test_text_tables_with_categories_and_other_seeds_are_sampled_too(files, monkeypatch):
    monkeypatch.setattr(in_blocks, "MANY_LINKS", 100)
    results = files.results(seeds=2, model={"epochs": 30}, explanations=False, causes=False)
    assert results.scope.sample and len(results.sensitivity.repeats) == 2
    assert results.sensitivity.edge_agreement is None
    assert not files.results(sample=False, **MEASURE_ONLY).scope.sample


@pytest.mark.parametrize(
    ("module", "reason"),
    [("gat", "plain stack"), ("deep", "more than 2 rounds"), ("scaling", "changes its features")],
)
def test_a_module_that_needs_the_whole_graph_gets_it(files, monkeypatch, module, reason):
    refused = audit("check", in_parquet(files, module, sample=200), "--trust-code")
    assert refused.exit_code == 2 and reason in refused.stderr
    monkeypatch.setattr("auditor.readers.large_tables.MANY_LINKS", 100)
    results = results_of(in_parquet(files, module, **MEASURE_ONLY))
    assert not results.scope.sample and reason in " ".join(results.scope.notes)


def test_a_self_loop_that_the_module_reads_is_not_overlooked(files):
    files.edges.loc[len(files.edges)] = files.nodes["customer_id"].iloc[0]
    refused = audit("check", in_parquet(files, "sage", sample=200), "--trust-code")
    assert "plain stack" in refused.stderr


@pytest.mark.parametrize("missing", [False, True])
def test_partitioned_features_are_read_as_their_columns_would_be(files, missing):
    files.nodes.loc[3, "income"] = "nan" if missing else "1"
    spec = in_parquet(files, None, {"nodes": "parts"}, sample=200)
    nodes = pd.read_parquet(files.folder / "nodes")
    nodes.to_parquet(files.folder / "parts", partition_cols=["sex"], index=False)
    source = read_source(load(spec), supplied=False, lean=True)
    stored = source.scored.stored.encoded(fit_encoder(source, None)[0])
    rows = np.vstack([stored.format.read(group) for group in stored.groups])
    whole = encoded_graph(read_source(load(spec), supplied=False), stored.format.encoder)[0]
    assert rows.shape[1] == len(FEATURES) + missing
    np.testing.assert_array_equal(rows, whole.features)


def test_a_fault_in_stored_features_names_its_row(files):
    files.nodes.loc[300, "income"] = "nan"
    refused = audit("check", in_parquet(files, sample=200), "--trust-code")
    assert "nodes, row 301, column 'income'" in refused.stderr


def test_an_id_column_that_is_not_named_is_not_passed_over(files):
    spec = in_parquet(
        files, None, {"id": None, "features": None, "nodes": "all.parquet"}, sample=200
    )
    nodes = pd.read_parquet(files.folder / "nodes")
    nodes.assign(customer_id=nodes["customer_id"] // 7).to_parquet(files.folder / "all.parquet")
    (pd.read_parquet(files.folder / "edges.parquet") // 7).to_parquet(
        files.folder / "edges.parquet"
    )
    assert "Set data.id: customer_id" in audit("check", spec).stderr


def test_a_stand_in_is_found_in_files_that_are_sorted_by_group(files, monkeypatch):
    monkeypatch.setattr("auditor.graph.stored.PREVIEW_ROWS", 200)
    files.nodes["region"] = ["rest"] * 380 + ["isles"] * 20
    files.nodes["income"] = np.arange(400)
    keys = {
        "groups": [{"by": "region"}],
        "criteria": [{"metric": "impact_ratio", "given": ["SEX"]}],
    }
    told = audit("check", in_parquet(files, None, sample=200, **keys)).stdout
    assert "“income” is all but a copy of region" in told


def test_check_estimates_time_and_names_the_sample(files):
    lines = audit("check", in_parquet(files, None, sample=200)).stdout
    assert "Time: roughly" in lines and "up to 200 cases" in lines
    assert "folds" in files.refusal(sample=200, folds=2)


def test_a_log_says_how_long_a_slow_step_has_left(capsys):
    now = 0
    with terminal.progress_bars(lambda: now) as report:
        for now in range(41):
            report("Training", now, 100)
    assert "31% of this step, about 69 s left" in capsys.readouterr().err
