"""One graph gives one audit, whichever kind of file holds it and however its values are typed."""

import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.data.storage import AttrType
from torch_geometric.transforms import ToUndirected
from torch_geometric.utils import to_torch_csr_tensor

import auditor
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.matrices import dense
from auditor.population.dataset import prepare, read_source
from auditor.spec.loader import load
from benchmarks.setup import request_of
from tests.readers.test_graph_files import STAR, write_npz
from tests.support import FEATURES, MEASURE_ONLY, dataset_of
from tests.tables.test_tables import BY_SEX, assert_same, text

SIZE = 80
TWO_VALUES = [(0, 1), (False, True), (0.0, 1.0), (2, 10), ("no", "yes")]


def workbook(*sheets, **options):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        for name, frame in sheets:
            frame.to_excel(book, sheet_name=name, index=False, **options)
    return content.getvalue()


@settings(max_examples=5)
@given(
    seed=st.integers(0, 999),
    labels=st.sampled_from(TWO_VALUES),
    groups=st.sampled_from(TWO_VALUES),
    age=st.sampled_from([np.int8, np.int64, np.float32, np.float64]),
    ids=st.sampled_from([int, float, "n{}".format]),
)
def test_every_format_gives_the_same_findings(tmp_path_factory, seed, labels, groups, age, ids):
    folder, random = tmp_path_factory.mktemp("formats"), np.random.default_rng(seed)
    outcome, ends = random.integers(2, size=SIZE), random.integers(SIZE, size=(2, 150))
    nodes = pd.DataFrame(
        {
            "id": list(map(ids, range(SIZE))),
            "y": np.array(labels)[outcome],
            "sex": np.array(groups)[random.integers(2, size=SIZE)],
            "age": random.integers(18, 70, SIZE).astype(age),
            "fold": random.choice(["train", "val", "test", "test"], SIZE),
            "signal": (outcome + random.normal(size=SIZE)).round(2),
        }
    )
    edges = pd.DataFrame({"source": map(ids, ends[0]), "target": map(ids, ends[1])})
    scores = pd.DataFrame({"node": nodes["id"], "score": 1 / (1 + np.exp(0.5 - nodes["signal"]))})
    data = Data(
        x=torch.tensor(nodes[["signal"]].to_numpy()),
        edge_index=torch.tensor(ends),
        y=nodes["y"].tolist(),
        sex=nodes["sex"].to_numpy(dtype=str if groups[0] == "no" else None),
        age=torch.tensor(nodes["age"].to_numpy()),
        fold=nodes["fold"].tolist(),
    )
    torch.save(data, folder / "graph.pt")
    (folder / "book.xlsx").write_bytes(workbook(("n", nodes), ("e", edges), ("s", scores)))
    for name, frame in (("n", nodes), ("e", edges), ("s", scores)):
        frame.to_csv(folder / f"{name}.csv", index=False)
        frame.to_parquet(folder / f"{name}.parquet")
    scores.assign(node=range(SIZE)).to_csv(folder / "rows.csv", index=False)

    def findings(source, predictions, data=None):
        spec = {
            "data": {"label": "y", "split": "fold", "favourable": labels[1], **source},
            "groups": [{"by": "sex"}, {"by": "age", "bands": [40]}, {"by": "degree"}],
            "model": {"predictions": predictions, "score_class": labels[1], "epochs": 1},
            "remedies": False,
        }
        return auditor.run(spec | MEASURE_ONLY, data=data, cache=False).findings

    found = [
        findings({"file": folder / "graph.pt"}, folder / "rows.csv"),
        findings({}, folder / "rows.csv", data),
    ]
    for pattern in ("{}.csv", "{}.parquet", "book.xlsx#{}"):
        node_file, edge_file, score_file = (folder / pattern.format(name) for name in "nes")
        found.append(findings({"nodes": node_file, "edges": edge_file, "id": "id"}, score_file))
    assert found[0][0].value is not None
    assert found[1:] == found[:1] * 4


def small(**fields):
    ends = torch.tensor(np.stack(STAR.tocoo().coords)).long()
    usual = {"x": torch.arange(40.0).view(20, 2), "edge_index": ends, "y": torch.arange(20) % 2}
    return Data(**usual | fields)


def in_memory(data, **keys):
    request = request_of(keys, data)
    return prepare(read_source(request, supplied=False), request.spec, 0)


def as_pyg_1(data):
    """PyG 1 kept a Data's attributes in its own dictionary, with None for the absent."""
    old = Data.__new__(Data)
    vars(old).update(data.to_dict(), edge_attr=None)
    return old


SAVED = {
    "after ToUndirected": lambda: ToUndirected()(small()),
    "a NumPy attribute": lambda: small(sex=np.array(["f", "m"] * 10), year=np.int64(2026)),
    "a processed dataset": lambda: (small().to_dict(), None, Data),
    "a list of one": lambda: [small()],
    "adj_t": lambda: small(
        edge_index=None, adj_t=to_torch_csr_tensor(small().edge_index.flip(0), size=20)
    ),
    "a one-hot y": lambda: small(y=torch.eye(2)[torch.arange(20) % 2]),
    "a NumPy edge_index": lambda: small(edge_index=small().edge_index.numpy()),
    "bfloat16": lambda: small(x=small().x.bfloat16()),
    "PyG 1": lambda: as_pyg_1(small()),
}


def test_a_graph_whose_enums_are_pickled_by_name_gives_the_plain_one(tmp_path, monkeypatch):
    """Python 3.11.2, which Debian 12 has, saves them so."""
    monkeypatch.setattr(AttrType, "__reduce_ex__", lambda own, _: (getattr, (AttrType, own.name)))
    torch.save(ToUndirected()(small()), tmp_path / "g.pt")
    assert b"getattr" in (tmp_path / "g.pt").read_bytes()
    assert_same(dataset_of({"data": {"file": str(tmp_path / "g.pt")}}), in_memory(small()))


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
@pytest.mark.parametrize("way", SAVED)
def test_a_saved_graph_gives_the_plain_one(tmp_path, way):
    torch.save(SAVED[way](), tmp_path / "g.pt")
    assert_same(dataset_of({"data": {"file": str(tmp_path / "g.pt")}}), in_memory(small()))


def test_a_mask_that_is_a_list_of_truth_values_stays_one():
    masks = {"train_mask": torch.arange(20) < 15, "test_mask": (np.arange(20) >= 15).tolist()}
    assert in_memory(small(**masks)).test.tolist() == [15, 16, 17, 18, 19]


def test_a_named_graph_has_no_self_loops_for_a_supplied_model(tmp_path):
    (raw := tmp_path / "CS/raw").mkdir(parents=True)
    looped = (STAR + np.eye(20)).nonzero()
    arrays = {"adj_data": np.ones(39), "adj_indices": looped[1], "adj_indptr": [0, *range(20, 40)]}
    write_npz(raw / "ms_academic_cs.npz", **arrays)
    request = load({"data": {"dataset": "coauthor_cs", "root": tmp_path}})
    assert read_source(request, supplied=True).declared.ends.shape == (2, 2 * 19)


def test_a_stored_decimal_is_not_parsed_again(files):
    clean = files.dataset()
    typed = files.nodes.astype(dict.fromkeys(FEATURES, float))
    typed["years_with_bank"] = [Decimal(f"{years:.3f}") for years in typed["years_with_bank"]]
    keys = {"nodes": "n.parquet", "decimal": ","}
    found = files.dataset(keys, {"n.parquet": typed.to_parquet()})
    assert found.encoder == clean.encoder


def test_a_band_starts_at_its_threshold_in_single_precision_too(files):
    typed = files.nodes.assign(share=np.float32([0.7, 0.6] * 200))
    groups = [{"by": "share", "bands": [0.7]}]
    found = files.dataset({"nodes": "n.parquet"}, {"n.parquet": typed.to_parquet()}, groups=groups)
    assert found.groupings[0].name_of(0) == "0.7 and over"


def test_a_saved_index_that_the_edges_may_name_is_asked_about(files):
    clean, ids = files.dataset(), pd.Index(files.nodes["customer_id"])
    nodes = files.nodes.drop(columns="customer_id").sort_values("income")
    raw = {"n.parquet": nodes.to_parquet(), "edges.csv": text(files.edges.apply(ids.get_indexer))}
    assert "Set data.id: index" in files.refusal({"nodes": "n.parquet", "id": None}, raw)
    graph = files.dataset({"nodes": "n.parquet", "id": "index"}, raw).graph
    np.testing.assert_array_equal(graph.links.degree, clean.graph.links.degree[nodes.index])


def test_a_partitioned_folder_with_binary_and_list_columns_is_read(files):
    typed = files.nodes.astype(dict.fromkeys(FEATURES, float)).sort_values("region", kind="stable")
    files.nodes = typed
    clean = files.dataset({"features": ["region", *FEATURES]})
    packed = typed.drop(columns=FEATURES).assign(
        photo=b"\xff", emb=list(typed[FEATURES].to_numpy())
    )
    packed.to_parquet(files.folder / "parts", partition_cols=["region"], index=False)
    found = files.dataset({"nodes": "parts", "exclude": ["photo", "sex"]})
    assert found.graph.feature_names[:2] == ["emb[0]", "emb[1]"]
    np.testing.assert_allclose(
        dense(found.graph.features)[:, :4], dense(clean.graph.features)[:, 4:]
    )
    np.testing.assert_array_equal(found.graph.links.edges, clean.graph.links.edges)


def with_thousands(nodes):
    return text(nodes.assign(income=[f"{int(income):,.2f}" for income in nodes["income"]]))


def spaced(numbers):
    return [f"{int(number):,}".replace(",", "\u00a0") for number in numbers]


TYPED = {
    "a workbook": ("n.xlsx", lambda t: workbook(("People", t.astype({"income": int})))),
    "a workbook with space above": ("n.xlsx", lambda t: workbook(("a", t), startrow=2, startcol=1)),
    "Excel's sep line": ("n.csv", lambda t: "sep=;\n" + text(t, sep=";")),
    "a page of notes": ("n.xlsx", lambda t: workbook(("Read me", t[["sex"]]), ("People", t))),
    "thousands": ("n.csv", with_thousands),
    "spaced thousands": ("n.csv", lambda t: text(t.assign(income=spaced(t["income"])))),
    "a header in words": ("n.csv", lambda t: text(t).replace("customer_id", "Customer Id")),
    "a header in capitals": ("n.csv", lambda t: text(t.rename(columns={"outcome": "OUTCOME"}))),
}


@pytest.mark.parametrize("way", TYPED)
def test_a_table_from_a_spreadsheet_gives_the_clean_result(files, way):
    name, write = TYPED[way]
    found = files.dataset({"nodes": name}, {name: write(files.nodes)}, **BY_SEX)
    assert_same(found, files.dataset(**BY_SEX))


def test_one_of_several_sheets_must_be_named(files):
    raw = {"b.xlsx": workbook(("People", files.nodes), ("Links", files.edges))}
    assert "b.xlsx#People" in files.refusal({"nodes": "b.xlsx"}, raw)


def test_ids_written_as_floats_meet_ids_written_as_integers(files):
    clean = files.dataset()
    files.nodes["customer_id"] = files.nodes["customer_id"].str[1:].astype(float)
    files.edges = files.edges.map(lambda name: int(name[1:]))
    np.testing.assert_array_equal(files.dataset().graph.links.edges, clean.graph.links.edges)


def test_a_date_with_full_stops_is_a_category_and_not_a_number(files):
    files.nodes["joined"] = ["08.07.2016", "09.07.2016"] * 200
    assert "joined = 08.07.2016" in files.dataset().graph.feature_names


@pytest.mark.parametrize("written", ["1 Dec 2026", "01.12.2026", "December 1st, 2026"])
def test_a_typed_date_is_read(written):
    spec = load({"about": {"date": written}, "data": {"dataset": "cora"}}).spec
    assert spec.about.date == datetime.date(2026, 12, 1)


def test_a_date_that_could_be_two_is_refused():
    with pytest.raises(InputError, match="could be 2026-01-12 or 2026-12-01"):
        load({"about": {"date": "1/12/2026"}, "data": {"dataset": "cora"}})


def test_a_continuous_label_is_named_as_one(files):
    files.nodes["outcome"] = np.linspace(0, 3, 400).round(1)
    assert "continuous target" in files.refusal({"favourable": None})


def test_scores_may_be_blank_outside_the_test_nodes(files):
    files.nodes["fold"] = ["train", "test"] * 200
    files.nodes["score"] = ["", "0.9", "NA", "0.1"] * 100
    model = {"predictions": "nodes.csv", "score_class": "repaid", "epochs": 1}
    results = files.results({"split": "fold"}, model=model, **MEASURE_ONLY)
    assert results.scope.split["test"] == 200
    files.nodes.loc[:300, "score"] = ""
    assert "row 3, column 'score': '' is blank" in files.refusal({"split": "fold"}, model=model)


@pytest.mark.parametrize("numbers", [False, True])
def test_pseudonyms_hide_an_id_in_whichever_column_holds_it(files, numbers):
    if numbers:
        files.nodes["customer_id"] = files.nodes["customer_id"].str.replace("C", "77")
        files.edges = files.edges.map(lambda name: name.replace("C", "77"))
    ids = files.nodes["customer_id"]
    files.nodes["referrer"] = np.where(files.nodes["sex"] == "female", ids[41], ids[42])
    brief = {"candidates": 1, "steps": 3}
    keys = {"model": {"epochs": 20}, "mitigation": brief, "remedies": False, **BY_SEX}
    results = files.run(report={"pseudonymise": True}, explanations={"counterfactuals": 0}, **keys)
    assert "referrer" in {pair.feature for pair in results.comparators[0].features}
    for file in files.out.rglob("*.*"):
        if file.suffix in (".json", ".html", ".md", ".csv") and file.name != "pseudonyms.csv":
            content = (
                file.read_text().replace(",", "") if file.suffix != ".csv" else file.read_text()
            )
            assert not [each for each in ids[41:43] if each in content], file.name


def test_a_blank_attribute_is_in_no_group(files):
    grouping = files.dataset(**BY_SEX).groupings[0]
    np.testing.assert_array_equal(grouping.codes == NONE, files.nodes["sex"] == "")
