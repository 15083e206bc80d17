"""Files as people save them give the clean file's graph, or a message that names the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from auditor.codes import NONE
from auditor.graph.graph import TRAIN
from auditor.graph.matrices import dense
from tests.support import FEATURES, audit, dataset_of

BY_SEX = {"groups": [{"by": "sex"}]}


def assert_same(left, right):
    assert list(left.graph.ids) == list(right.graph.ids)
    assert left.graph.feature_names == right.graph.feature_names
    np.testing.assert_allclose(dense(left.graph.features), dense(right.graph.features), atol=1e-6)
    np.testing.assert_array_equal(left.graph.links.edges, right.graph.links.edges)
    np.testing.assert_array_equal(left.labels, right.labels)
    np.testing.assert_array_equal(left.groupings[0].codes, right.groupings[0].codes)


def text(frame, **options):
    return frame.to_csv(index=False, **options)


SAVED = {
    "semicolons": lambda t: text(t, sep=";"),
    "decimal commas": lambda t: text(t, sep=";").replace(".", ","),
    "tabs": lambda t: text(t, sep="\t"),
    "bom and crlf": lambda t: "\ufeff" + text(t, lineterminator="\r\n"),
    "old mac": lambda t: text(t, lineterminator="\r"),
    "padded": lambda t: text(t).replace(",", " , "),
    "quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "empty rows": lambda t: "\n" + text(t).replace("\n", "\n" + "," * (t.shape[1] - 1) + "\n\n"),
    "trailing commas": lambda t: text(t, lineterminator=",,\n"),
    "saved index": lambda t: t.to_csv(),
    "mixed case": lambda t: text(t).replace(",female", ",Female", 30),
    "a full stop": lambda t: text(t).replace(",female", ",female.", 1),
    "full-width letters": lambda t: text(t).replace(",female", ",\uff46emale", 1),
    "named columns in capitals": lambda t: text(
        t.rename(columns={"sex": "SEX", "source": "SOURCE"})
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_resaved_table_gives_the_clean_result(files, way):
    raw = {"nodes.csv": SAVED[way](files.nodes), "edges.csv": SAVED[way](files.edges)}
    assert_same(files.dataset(raw=raw, **BY_SEX), files.dataset(**BY_SEX))


def test_gzip_spaces_and_no_header_give_the_clean_result(files):
    raw = {"edges.txt.gz": gzip.compress(text(files.edges, sep=" ", header=False).encode())}
    assert_same(files.dataset({"edges": "edges.txt.gz"}, raw), files.dataset())


def test_edge_columns_are_found_by_name_in_any_order(files):
    turned = files.edges.set_axis(["source", "target"], axis=1).assign(kind="a").iloc[:, ::-1]
    directed = {"directed": True}
    assert_same(files.dataset(directed, {"edges.csv": text(turned)}), files.dataset(directed))


def test_a_misspelt_outcome_is_pointed_out(files):
    raw = {"nodes.csv": text(files.nodes).replace("repaid", "repiad", 1)}
    assert any("misspelt: “repiad”" in note for note in files.dataset(raw=raw).notes)


def test_parquet_gives_the_clean_result(files):
    typed = files.nodes.astype(dict.fromkeys(FEATURES, float) | {"region": "category"})
    raw = {"n.parquet": typed.to_parquet(), "e.parquet": files.edges.to_parquet()}
    saved = files.dataset({"nodes": "n.parquet", "edges": "e.parquet"}, raw, **BY_SEX)
    assert_same(saved, files.dataset(**BY_SEX))


def test_another_encoding_is_refused_until_it_is_named(files):
    files.nodes["region"] = files.nodes["region"].replace("north", "Côte")
    raw = {"nodes.csv": text(files.nodes).encode("cp1252")}
    assert "data.encoding" in files.refusal(raw=raw)
    assert_same(files.dataset({"encoding": "cp1252"}, raw), files.dataset())


@pytest.mark.parametrize("title", ["Customers 2026\n", "Customers 2026,,,,,,,\n"])
def test_a_title_above_the_header_is_skipped_and_named(files, title):
    titled = files.dataset(raw={"nodes.csv": title + text(files.nodes)})
    assert_same(titled, files.dataset())
    assert "In nodes.csv, “Customers 2026” was read as a title and skipped." in titled.notes


def test_repeated_and_reversed_edges_and_self_loops_are_merged_and_counted(files):
    clean, count = files.dataset(), len(files.edges)
    reverse = files.edges.set_axis(["target", "source"], axis=1)
    loop = pd.DataFrame({"source": ["C00001"], "target": ["C00001"]})
    files.edges = pd.concat([files.edges, reverse, files.edges[:3], loop])
    merged = files.dataset()
    assert_same(merged, clean)
    assert f"reverses: {count + 3:,}. Self-links, which count towards no degree: 1." in str(
        merged.notes
    )


def test_directed_edges_keep_their_direction(files):
    files.edges = pd.DataFrame(
        {"a": ["C00002", "C00001", "C00003"], "b": ["C00001", "C00002", "C00001"]}
    )
    links = files.dataset({"directed": True}).graph.links
    assert links.edges.tolist() == [[0, 1, 2], [1, 0, 0]]
    assert links.degree[:3].tolist() == [2, 1, 0]


def test_an_edge_to_an_unknown_node_names_file_row_and_value(files):
    files.edges.loc[3, "target"] = "ghost"
    assert "edges.csv, row 5, column 'target': 'ghost' is not a node" in files.refusal()


def test_a_duplicate_id_names_file_row_and_value(files):
    files.nodes.loc[6, "customer_id"] = "C00002"
    assert "nodes.csv, row 8, column 'customer_id': 'C00002'" in files.refusal()


def test_a_wrong_column_name_gets_the_nearest(files):
    assert "Did you mean 'outcome'?" in files.refusal({"label": "Outcom"})


def test_a_third_edge_column_is_used_or_said_to_be_ignored(files):
    files.edges["strength"] = "2.5"
    ignored = files.dataset()
    assert ignored.graph.links.weights is None
    assert "Ignored in edges.csv: column strength." in ignored.notes
    assert set(files.dataset({"weight": "strength"}).graph.links.weights) == {2.5}
    files.edges.loc[1, "strength"] = "-1"
    assert "row 3: the weight -1 is negative" in files.refusal({"weight": "strength"})


def test_ids_are_kept_as_written(files):
    odd = ["007", "7", "NA", "9007199254740993", "9007199254740992", "1e3", "null"]
    clean, renamed = files.dataset(), dict(zip(files.nodes["customer_id"], odd, strict=False))
    files.nodes, files.edges = files.nodes.replace(renamed), files.edges.replace(renamed)
    graph = files.dataset().graph
    assert list(graph.ids[:7]) == odd
    np.testing.assert_array_equal(graph.links.edges, clean.graph.links.edges)


def test_without_an_id_edges_name_row_numbers_even_as_floats(files):
    raw = {"edges.csv": "0.00e+00 3.99e+02\n1.0 2.0\n"}
    links = files.dataset({"id": None, "exclude": ["customer_id"]}, raw).graph.links
    assert links.edges.tolist() == [[0, 1], [399, 2]]


def test_constant_and_blank_features_are_dropped_and_disclosed(files):
    clean = files.dataset()
    files.nodes = files.nodes.assign(same="3", empty="")
    dataset = files.dataset()
    assert_same(dataset, clean)
    assert any("Dropped" in note and "same, empty" in note for note in dataset.notes)


def test_missing_numbers_take_the_training_mean_and_are_disclosed(files):
    files.nodes.loc[:19, "income"] = ["", "NaN", "n/a", "NULL"] * 5
    dataset = files.dataset()
    column = dense(dataset.graph.features)[:, dataset.graph.feature_names.index("income")]
    assert not column[:20].any()
    assert column[dataset.known.nodes(TRAIN)].mean() == pytest.approx(0, abs=1e-6)
    assert "Missing values of income (20) took the training mean." in dataset.notes


@pytest.mark.parametrize("cell", ["inf", "12 euros", "1,234", "50%"])
def test_a_cell_that_is_no_plain_number_is_refused_by_row_and_column(files, cell):
    files.nodes.loc[2, "income"] = cell
    assert f"row 4, column 'income': {cell!r}" in files.refusal()


def test_scaling_uses_training_nodes_only(files):
    before = files.dataset()
    files.nodes.loc[before.test, "income"] = "1e9"
    train = before.known.nodes(TRAIN)
    after = files.dataset()
    np.testing.assert_array_equal(*(dense(d.graph.features)[train] for d in (before, after)))


def test_test_labels_are_withheld_from_training(files):
    files.nodes.loc[:49, "outcome"] = ["", "-1"] * 25
    dataset = files.dataset({"unlabelled": [-1]})
    assert np.bincount(dataset.known.split).tolist() == [210, 70 + 10, 70 + 10, 30]
    assert (dataset.known.labels[dataset.test] == NONE).all()
    assert len(dataset.test) == 70 + 10


def test_a_supplied_split_is_used_and_a_stray_value_is_named(files):
    files.nodes["fold"] = ["Train", "train", "val", "TEST"] * 100
    assert files.dataset({"split": "fold"}).test.tolist() == list(range(3, 400, 4))
    files.nodes.loc[0, "fold"] = "holdout"
    assert "row 2, column 'fold': 'holdout'" in files.refusal({"split": "fold"})


def test_a_label_column_of_distinct_values_is_a_mistake_to_name(files):
    message = files.refusal({"label": "income", "favourable": None})
    assert "distinct values, and the limit is 200" in message


def test_too_wide_an_encoding_is_refused(files):
    wide = {f"c{n}": [f"v{row % 150}" for row in range(400)] for n in range(170)}
    files.nodes = pd.concat([files.nodes, pd.DataFrame(wide)], axis=1)
    assert "the limit is 20,000" in files.refusal()


def test_a_draft_from_the_files_runs_as_it_is(files, tmp_path):
    files.spec()
    sources = ("--nodes", tmp_path / "nodes.csv", "--edges", tmp_path / "edges.csv")
    assert audit("init", tmp_path / "draft", *sources).exit_code == 0
    drafted = dataset_of(tmp_path / "draft/spec.yaml")
    assert [grouping.key for grouping in drafted.groupings] == ["sex", "degree"]
    assert_same(drafted, files.dataset(**BY_SEX))
    assert "Graph: 400 nodes" in audit("check", tmp_path / "draft/spec.yaml").stdout


def test_init_never_overwrites_a_spec(files, tmp_path):
    written = files.spec().read_text()
    assert audit("init", tmp_path, "--example").exit_code == 2
    assert (tmp_path / "spec.yaml").read_text() == written


def test_renamed_columns_and_values_give_the_clean_result(files):
    clean = files.dataset(**BY_SEX)
    files.nodes["sex"] = files.nodes["sex"].replace({"female": "0", "male": "1.0"})
    files.nodes = files.nodes.rename(columns={"sex": "MALE"})
    names = {"rename": {"MALE": "sex"}, "recode": {"sex": {0: "female", 1: "male"}}}
    found = files.dataset(names, **BY_SEX)
    assert_same(found, clean)
    assert found.groupings[0].names == ["female", "male"]
    assert "Column MALE is called sex here." in found.notes


@pytest.mark.parametrize(
    ("data", "keys", "cause"),
    [
        ({"rename": {"sex": "region"}}, {}, "two columns would be named 'region'"),
        ({"recode": {"sex": {"femal": "f"}}}, {}, "Did you mean 'female'"),
        (
            {"recode": {"outcome": {"defaulted": "z"}}},
            {"model": {"predictions": "nodes.csv"}},
            "model.classes",
        ),
        ({}, {"criteria": [{"metric": "equal_opportunity", "tolerance": "5%"}]}, "write 0.05"),
    ],
)
def test_a_slip_in_the_spec_is_named(files, data, keys, cause):
    assert cause in files.refusal(data, **keys)


def test_doubtful_groups_are_pointed_out(files):
    files.nodes.loc[:20, "region"], files.nodes["age"] = "NA", 20 + files.nodes.index % 40
    notes = " ".join(files.dataset(groups=[{"by": "region"}, {"by": "age"}]).notes)
    assert "“NA” was read as a group" in notes and "Each of the 40 values of age" in notes
