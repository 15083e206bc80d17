"""Files as they are really saved give the clean file's result, or a message with the cause."""

import deltalake
import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

import auditor
from auditor.errors import InputError
from auditor.scaffold.draft import draft
from auditor.tables.column import Column
from auditor.tables.periods import read_periods
from auditor.tables.table import read_table
from benchmarks import hidden_lists
from tests.audits.findings import first_finding
from tests.models.submitting import submit
from tests.models.test_typed import Bank
from tests.support import audit
from tests.tasks.logs import log_results, quotes

ROWS = pd.DataFrame(
    {
        "id": [f"r{at:03d}" for at in range(400)],
        "sex": ["f"] * 200 + ["m"] * 200,
        "branch": ["007", "010"] * 200,
        "note": "fine",
    }
)


def read(path):
    found = read_table(path).with_header()
    rows = pd.DataFrame({name: found.column(name, "test").text for name in ROWS})
    return rows.sort_values("id").to_numpy().tolist()


CLEAN = ROWS.to_numpy().tolist()


def test_a_delta_table_gives_its_current_rows(tmp_path):
    deltalake.write_deltalake(tmp_path / "t", ROWS.assign(sex="f"), partition_by=["branch"])
    deltalake.write_deltalake(tmp_path / "t", ROWS, partition_by=["branch"], mode="overwrite")
    assert read(tmp_path / "t") == CLEAN
    with pytest.raises(InputError, match="part of the Delta table"):
        read(tmp_path / "t/branch=007")


def test_every_file_of_a_parquet_folder_counts(tmp_path):
    ROWS[:100].drop(columns="note").to_parquet(tmp_path / "0.parquet", index=False)
    later = ROWS[100:].rename(columns={"sex": "Sex"}).astype({"branch": "category"})
    later.to_parquet(tmp_path / "1.parquet", index=False)
    assert read(tmp_path) == [
        [*row[:3], "" if at < 100 else "fine"] for at, row in enumerate(CLEAN)
    ]


def test_partitions_and_pandas_own_types_survive(tmp_path):
    months = pd.period_range("2025-11", periods=4, freq="M").repeat(100)
    ROWS.assign(month=months).to_parquet(tmp_path / "t", partition_cols=["branch"])
    assert read(tmp_path / "t") == CLEAN
    periods = read_periods(read_table(tmp_path / "t").column("month", "test"))
    assert periods.names == ["2025-11", "2025-12", "2026-01", "2026-02"]


def test_cells_merged_over_rows_hold_for_each(tmp_path):
    ROWS.to_excel(tmp_path / "t.xlsx", index=False, startrow=1, startcol=1)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book.active.merge_cells("C3:C202")
    book.active.merge_cells("C203:C402")
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == CLEAN


@pytest.mark.parametrize(("mark", "closing"), [("\t", '"odd'), ("\t", 'odd"'), (",", '"odd')])
def test_stray_quotes_swallow_no_rows(tmp_path, mark, closing):
    rows = [list(ROWS), *ROWS.to_numpy().tolist()]
    rows[50][3], rows[190][3] = '"odd', closing
    (tmp_path / "t.csv").write_text("\n".join(map(mark.join, rows)))
    with pytest.raises(InputError, match="row 51: a quote opens here"):
        read(tmp_path / "t.csv")


def test_prose_a_wrapped_heading_and_an_unused_column_named_twice_are_read(tmp_path):
    prose = "Called, wrote, called again,\nthen, at last, met"
    rows = ROWS.assign(**{"Years\nwith us": 1, "x": prose, "y": 2}).rename(columns={"y": "x"})
    rows.to_csv(tmp_path / "t.csv", index=False)
    assert read(tmp_path / "t.csv") == CLEAN
    found = read_table(tmp_path / "t.csv").with_header()
    assert found.column("Years with us", "test").text[0] == "1"
    with pytest.raises(InputError, match="two columns are named 'x'"):
        found.column("x", "test")


def places(texts):
    found = read_periods(Column("log.csv", "when", pd.Series(texts[::-1], dtype="str")))
    return found.codes[::-1].tolist()


@pytest.mark.parametrize(
    "texts",
    [
        ["Q3 FY25", "Q4 FY25", "Q1 FY26", "Q2 FY26"],
        ["3Q25", "4Q25", "1Q26"],
        ["Q4 '25", "Q1 '26"],
        ["25Q4", "26Q1"],
        ["17Mar2025", "02Apr2025", "01JAN2026:10:30:00"],
        ["1742169600", "1743552000", "1767225600"],
        ["1742169600000", "1767225600000"],
        ["31/12/24", "03/01/25", "15/02/25"],
        ["24-12-31", "25-01-03", "25-02-15"],
    ],
)
def test_periods_are_in_time_order(texts):
    assert places(texts) == list(range(len(texts)))


@pytest.mark.parametrize(
    "texts",
    [
        ["11/25", "12/25", "01/26"],
        ["before", "after"],
        ["Nov", "Dec", "Jan"],
        ["25-03-17", "25-04-18"],
    ],
)
def test_periods_whose_order_is_open_are_asked_about(texts):
    with pytest.raises(InputError, match=r"is not certain|could have its day"):
        places(texts)


def test_a_header_that_names_its_ends_is_followed(files):
    expected = files.dataset().graph.links.edges
    start, end = (files.edges[name] for name in files.edges)
    files.edges = pd.DataFrame(
        {":START_ID": start, "times:int": start[0], ":END_ID(Customer)": end}
    )
    assert (files.dataset().graph.links.edges == expected).all()


def test_init_takes_the_columns_of_ids_for_the_ends(files, tmp_path):
    files.edges = files.edges.set_axis(["payer", "payee"], axis=1)
    files.edges.insert(0, "when", "2025-01-01 10:00")
    files.spec()
    data = yaml.safe_load(draft(tmp_path, tmp_path / "nodes.csv", tmp_path / "edges.csv"))["data"]
    assert (data["id"], data["source"], data["target"]) == ("customer_id", "payer", "payee")


@pytest.mark.parametrize("marker", ["NULL", "\\N"])
def test_a_null_foreign_key_is_no_link(tmp_path, marker):
    spec = Bank(tmp_path).spec(model={"epochs": 1})
    loans = pd.read_csv(tmp_path / "loan.csv").assign(account=[marker] * 10 + ["100"] * 30)
    loans.to_csv(tmp_path / "loan.csv", index=False)
    ends = {"source": "account.account", "target": "loan.id"}
    spec["data"]["edges"]["funds"] = {"file": str(tmp_path / "loan.csv"), **ends}
    assert (submit(spec)[0].graph.links.link_type == 1).sum() == 30


@pytest.fixture
def service():
    random = np.random.default_rng(0)
    groups = hidden_lists.two_groups(random, 300)
    return hidden_lists.service(
        random, groups, np.where(groups == "B", 0.3, 0.7), hidden_lists.QUALITY
    )


def test_padded_and_wide_lists_give_the_clean_result(service):
    clean = first_finding(service)
    lists = service.tables["lists"]
    service.tables["lists"] = pd.concat([lists, lists.assign(item=-1, rank=lists["rank"] + 10)])
    assert first_finding(service) == clean
    wide = lists.pivot(index="user", columns="rank", values="item").add_prefix("item_")
    service.tables["lists"] = wide.iloc[:, ::-1].reset_index()
    assert first_finding(service) == clean


def test_times_may_end_in_utc(service):
    links = service.tables["links"]
    links["at"] = np.where(links["part"] == "test", "2025-06-01 10:00:00", "2025-01-01 10:00:00")
    links.loc[links["user"] % 2 == 0, "at"] = "2025-01-01 09:00:00"
    timed = service.stating(data={"split": None, "time": "at"})
    clean = first_finding(timed)
    links["at"] += " UTC"
    assert clean and first_finding(timed) == clean


def refusal(inputs, folder):
    return audit("check", inputs.write(folder)).stderr


def test_ratings_are_asked_about_and_dislikes_are_no_hits(service, tmp_path):
    clean = first_finding(service)
    disliked = service.tables["lists"].query("rank == 2")[["user", "item"]].assign(part="test")
    links = [service.tables["links"].assign(rating=1), disliked.assign(rating=-1)]
    service.tables["links"] = pd.concat(links)
    assert "has a column 'rating'" in refusal(service, tmp_path)
    assert first_finding(service.stating(data={"where": {"rating": 1}})) == clean
    assert first_finding(service.stating(data={"where": {}})).value > clean.value + 0.1


def test_ranks_and_scores_must_agree(service, tmp_path):
    service.tables["lists"]["score"] = service.tables["lists"]["rank"] / 10
    assert "give different orders" in refusal(service, tmp_path)


@pytest.mark.parametrize(
    ("keys", "options", "cause"),
    [
        ({"useful_if": {"auc": 0.9}}, {}, "useful_if.auc is for a classifier"),
        ({}, {"ray": "local"}, "leave out --ray"),
        ({}, {"device": "cuda"}, "--device"),
        (
            {
                "criteria": [{"metric": "ndcg_ratio", "k": 200}],
                "groups": [{"by": "group"}, {"by": "shelf", "of": "item"}],
            },
            {"max_memory": 0.9},
            "GiB",
        ),
    ],
)
def test_a_recommender_refuses_what_it_would_ignore_or_cannot_hold(
    service, tmp_path, keys, options, cause
):
    service.tables["items"]["shelf"] = np.arange(200) % 100
    with pytest.raises(InputError, match=cause):
        auditor.run(service.stating(**keys).write(tmp_path), **options)


def test_a_recommenders_training_is_cached(service, tmp_path, monkeypatch):
    spec = service.stating(model={"recommendations": None, "epochs": 3}).write(tmp_path)
    first = auditor.run(spec, pdf=False)
    monkeypatch.setattr("auditor.tasks.lists.lightgcn._slope", None)
    assert auditor.run(spec, pdf=False).findings == first.findings


def test_too_many_types_are_refused_at_once():
    nodes = {f"t{at}": {"file": "none.csv"} for at in range(400)}
    edges = {"to": {"file": "none.csv", "source": "t0.a", "target": "t1.b"}}
    with pytest.raises(InputError, match="50 types of node"):
        auditor.run({"data": {"nodes": nodes, "edges": edges, "scored": "t0"}})


@pytest.mark.parametrize("dash", ["-", " - ", "–"])
def test_an_accounting_dash_is_asked_about_and_can_be_recoded(tmp_path, dash):
    rows = quotes(400).astype({"cost": str})
    rows.loc[::3, "cost"] = dash
    data, model = {"label": "cost", "favourable": "lower"}, {"output": "amount", "score": "price"}
    with pytest.raises(InputError, match=f"row 2, column 'cost': '{dash.strip()}' is a dash"):
        log_results(tmp_path, rows, data=data, model=model, remedies=False)
    data["recode"] = {"cost": {dash.strip(): "0"}}
    results = log_results(tmp_path, rows, data=data, model=model, remedies=False)
    costs = rows["cost"].replace(dash, "0").astype(float)
    assert results.model.error == pytest.approx((rows["price"] - costs).abs().mean())


def test_decimal_commas_among_a_workbooks_numbers_name_the_key_that_reads_them(tmp_path):
    pd.DataFrame({"id": [1, 2, 3], "pay": [10.5, "20,25", "1.030,5"]}).to_excel(
        tmp_path / "pay.xlsx", index=False
    )
    with pytest.raises(InputError, match=r"'20,25' .* set data\.decimal"):
        read_table(tmp_path / "pay.xlsx").with_header().column("pay", "").numbers()
    pay = read_table(tmp_path / "pay.xlsx", decimal=",").with_header().column("pay", "")
    assert pay.numbers().tolist() == [10.5, 20.25, 1030.5]
