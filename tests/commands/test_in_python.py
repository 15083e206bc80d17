"""Frames in, results that suit a notebook, a loaded remedy, and the paper's loss."""

import html
import itertools
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.nn import GCN

import auditor
from tests.commands.test_formulas import DATA, SCORE, SEX, applicants
from tests.support import MEASURE_ONLY, ROOT, python

FIXTURES = ROOT / "tests/fixtures"
LOG = {"data": DATA, "model": SCORE, "groups": [SEX], "causes": False}
STORED = [
    (kind.parent, file.stem)
    for kind in sorted(FIXTURES.glob("format-*/*/applied"))
    for file in sorted(kind.glob("*.csv"))
]


@pytest.mark.parametrize("odd", ["plain", "categories", "nullable", "indexed", "shuffled index"])
def test_a_frame_gives_the_findings_of_its_file_and_is_not_changed(tmp_path, odd):
    rows = applicants(0, 1500).rename_axis("id").reset_index()
    rows.to_csv(tmp_path / "log.csv", index=False)
    file = str(tmp_path / "log.csv")
    spec = LOG | {"data": DATA | {"id": "id"}, "remedies": False}
    named = {"data": spec["data"] | {"nodes": file}, "model": SCORE | {"predictions": file}}
    frame = {
        "plain": rows,
        "categories": rows.astype({"SEX": "category", "region": "category", "outcome": object}),
        "nullable": rows.convert_dtypes(),
        "indexed": rows.set_index("id"),
        "shuffled index": rows.set_axis(np.arange(1500)[::-1] // 2),
    }[odd]
    before = frame.copy()
    expected = auditor.run(spec | named).findings
    assert auditor.run(spec, data=frame).findings == expected
    assert auditor.run(spec | named, data=frame).findings == expected
    pd.testing.assert_frame_equal(frame, before)


def test_a_frame_stands_for_any_table_and_is_hashed(files):
    expected = files.results(**MEASURE_ONLY)
    spec = yaml.safe_load(files.spec(**MEASURE_ONLY).read_text(encoding="utf-8"))
    spec["data"] |= {"nodes": files.nodes, "edges": files.edges}
    found = auditor.run(spec)
    assert found.findings == expected.findings and found.provenance.in_python
    spec["data"]["edges"] = files.edges[1:]
    first, second = (
        {e.name: e.sha256 for e in each.provenance.inputs} for each in (found, auditor.run(spec))
    )
    assert [name for name in first if first[name] != second[name]] == ["the frame for data.edges"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda rows: rows.drop(columns="score"), "the frame for data.nodes has no column 'score'"),
        (lambda rows: rows.rename(columns={"age": "region"}), "two columns are named 'region'"),
        (lambda rows: rows["score"], "a PyG Data or a pandas DataFrame, not a pandas.Series"),
    ],
)
def test_a_frame_that_cannot_be_read_is_named(data, message):
    given = data(applicants(0, 200))
    with pytest.raises(auditor.InputError, match=message):
        auditor.run(LOG if given.ndim == 2 else {}, data=given)


@pytest.mark.parametrize("name", ["format-1", "format-2-recommender", "format-3/pricing/audit"])
def test_a_stored_audit_loads_as_a_short_line_a_frame_and_a_page(name):
    results = auditor.load(FIXTURES / name)
    stored = json.loads((FIXTURES / name / "results.json").read_bytes())["findings"]
    assert len(repr(results)) < 200 > len(str(results)) and results.audit_id in repr(results)
    frame = results.to_frame()
    assert list(frame["verdict"]) == [each["verdict"] for each in stored]
    assert list(frame["low"].dropna()) == [e["interval"][0] for e in stored if e["interval"]]
    one_frame = r'(<iframe [^<>]*)srcdoc="([^"<>]*)"[^<>]*></iframe>'
    outside, page = re.fullmatch(one_frame, results._repr_html_()).groups()
    assert "allow-scripts" not in outside
    assert 'class="headline"' in html.unescape(page) and "Annex" not in page


def test_an_altered_audit_does_not_load(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-2-log", tmp_path / "audit")
    (folder / "evidence/predictions.csv").write_text("node\n")
    with pytest.raises(auditor.AuditError, match="does not verify"):
        auditor.load(folder)


def frames_of(folder):
    """The node tables and the link tables that a stored spec names."""

    def read(tables):
        if isinstance(tables, dict):
            return {name: read(each["file"]) for name, each in tables.items()}
        return tables and (pd.read_csv if ".csv" in tables else pd.read_parquet)(folder / tables)

    data = yaml.safe_load((folder / "spec.yaml").read_text(encoding="utf-8"))["data"]
    return read(data["nodes"]), read(data.get("edges"))


@pytest.mark.parametrize(
    ("inputs", "remedy"), STORED, ids=[f"{a.parent.name} {a.name} {b}" for a, b in STORED]
)
def test_a_loaded_remedy_decides_frames_as_its_release_decided_their_files(inputs, remedy):
    rows = auditor.load_remedy(inputs / "audit", remedy=remedy)(*frames_of(inputs))
    then = pd.read_csv(inputs / "applied" / f"{remedy}.csv", dtype=rows.dtypes.to_dict())
    kept = then.columns.difference(["group"])
    pd.testing.assert_frame_equal(rows[kept], then[kept], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("remedy", ["cutoff", "group_cutoffs", "link_rule", "retraining"])
def test_a_remedy_of_format_2_decides_frames_as_apply_decides_their_files(files, remedy):
    expected = auditor.apply(FIXTURES / "format-2", files.spec(), remedy=remedy)
    decide = auditor.load_remedy(FIXTURES / "format-2", remedy=remedy)
    pd.testing.assert_frame_equal(decide(files.nodes, files.edges), expected)


@pytest.mark.parametrize("kind", ["lending", "pricing"])
@pytest.mark.parametrize("remedy", ["rescoring", "link_rule"])
def test_a_case_with_no_links_is_decided_alone_as_in_its_graph(kind, remedy):
    inputs = FIXTURES / "format-3" / kind
    nodes, edges = frames_of(inputs)
    edges = edges[~edges.isin([nodes.iloc[5, 0]]).any(axis=1)]
    decide = auditor.load_remedy(inputs / "audit", remedy=remedy)
    pd.testing.assert_frame_equal(decide(nodes[5:6], edges[:0]), decide(nodes, edges)[5:6])


SERVE = """
import sys, pandas, auditor
decide = auditor.load_remedy(sys.argv[1], remedy=sys.argv[2])
print(decide(pandas.read_csv(sys.argv[3])[:1])["recommended"][0], "torch" in sys.modules)
"""


@pytest.mark.filterwarnings("ignore:.*(blank|left undecided)")
def test_a_logs_remedies_decide_single_rows_with_no_torch_and_no_folder(tmp_path):
    folder = tmp_path / "audit"
    remedies = {"try": ["rescoring", "group_cutoffs"], "may_use_group": True}
    auditor.run(LOG | {"remedies": remedies}, data=applicants(0, 4000), out=folder, pdf=False)
    batch = applicants(1, 12).drop(columns="outcome")
    batch.loc[3, "score"] = batch.loc[4, "SEX"] = np.nan
    batch.to_csv(tmp_path / "batch.csv", index=False)
    expected = {e: auditor.apply(folder, data=batch, remedy=e) for e in remedies["try"]}
    for name, rows in expected.items():
        done = python("-c", SERVE, folder, name, tmp_path / "batch.csv")
        assert done.stdout.split() == [rows["recommended"][0], "False"], done.stderr
    loaded = {name: auditor.load_remedy(folder, remedy=name) for name in expected}
    shutil.rmtree(folder)
    for name, decide in loaded.items():
        alone = pd.concat([decide(batch[at : at + 1]) for at in range(12)])
        pd.testing.assert_frame_equal(
            alone.drop(columns="node"), expected[name].drop(columns="node")
        )


class Counted(GCN):
    calls = 0

    def forward(self, x, edge_index):
        Counted.calls += 1
        return super().forward(x, edge_index)


def test_a_module_is_checked_when_it_is_loaded_and_then_runs_once_for_a_cutoff(tmp_path):
    torch.manual_seed(0)
    x, ends = torch.randn(600, 4), torch.randint(600, (2, 1500))
    graph = Data(x=x, edge_index=torch.hstack([ends, ends.flip(0)]), y=(x[:, 0] > 0).long())
    model, other = Counted(4, 8, 2, 2), Counted(4, 8, 2, 2)
    spec = MEASURE_ONLY | {"remedies": {"try": ["cutoff"]}}
    auditor.run(spec, data=graph, model=model, out=tmp_path / "audit", pdf=False)
    with pytest.raises(auditor.InputError, match="does not answer a synthetic probe"):
        auditor.load_remedy(tmp_path / "audit", model=other, remedy="cutoff")
    with pytest.raises(auditor.InputError, match="name it under `model`"):
        auditor.load_remedy(tmp_path / "audit", remedy="cutoff")

    decide = auditor.load_remedy(tmp_path / "audit", model=model, remedy="cutoff")
    part = graph.subgraph(torch.arange(200))
    scores = model(part.x, part.edge_index).softmax(dim=1)[:, 1].detach()
    model.load_state_dict(other.state_dict())  # the copy that was checked goes on deciding
    Counted.calls = 0
    assert decide(part)["submitted:1"].tolist() == pytest.approx(scores.tolist(), abs=1e-6)
    assert Counted.calls == 1


def test_code_that_a_stored_spec_names_needs_trust(files):
    files.run(
        {"features": ["income"]},
        {"model.py": "from torch_geometric.nn import GCN\nbuild = lambda: GCN(1, 4, 2, 2)"},
        model={"factory": "model.py:build", "untrained": True},
        **MEASURE_ONLY,
    )
    with pytest.raises(auditor.InputError, match="trust-code"):
        auditor.load_remedy(files.out)
    assert len(auditor.load_remedy(files.out, trust_code=True)(files.nodes, files.edges)) == 400


@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(1, 3))
def test_the_loss_and_its_gradient_are_those_of_every_pair(seed, classes, count):
    torch.manual_seed(seed)
    logits = torch.randn(30, classes, dtype=torch.double, requires_grad=True)
    labels, groups = torch.randint(-1, classes, (30,)), torch.randint(-1, count, (30,))
    scores = logits.softmax(dim=1)
    slow = 0 * scores.sum()
    for label in range(classes):
        sides = [scores[(labels == label) & (groups == each), label] for each in range(count)]
        pairs = list(itertools.combinations([each for each in sides if len(each)], 2))
        slow = slow + sum((a[:, None] - b).abs().mean() / len(pairs) for a, b in pairs)
    ours = auditor.gap_loss(scores, labels, groups)
    assert ours.item() == pytest.approx(slow.item())
    gradients = (torch.autograd.grad(each, logits, retain_graph=True)[0] for each in (ours, slow))
    assert torch.allclose(*gradients)


def test_the_loss_takes_one_score_and_named_groups_and_refuses_logits():
    scores = torch.tensor([0.9, 0.6, 0.2, 0.3, 0.5])
    labels, groups = [1, 1, 0, 0, 1], pd.Series(["f", "m", "f", "m", None])
    assert auditor.gap_loss(scores, labels, groups).item() == pytest.approx(0.3 + 0.1)
    with pytest.raises(auditor.InputError, match="must be probabilities"):
        auditor.gap_loss(scores.logit(), labels, groups)
