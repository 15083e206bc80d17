"""One log, written as pandas, pyarrow and deltalake really write it, gives its CSV's findings."""

import tempfile
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
import yaml
from deltalake import DeltaTable, write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.commands.run import Options, run
from auditor.errors import InputError
from auditor.spec.loader import load
from auditor.tables.table import read_table

SIZE = 600
PARTS = 3
random = np.random.default_rng(0)
LOG = pd.DataFrame(
    {
        "id": [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(SIZE)],
        "month": np.repeat(["2026-01", "2026-02", "2026-03"], SIZE // PARTS),
        "sex": random.choice(["female", "male"], SIZE),
        "score": random.integers(1, 10, SIZE) / 10,  # a ninth are just at the cut-off
        "band": random.integers(2, size=SIZE),
    }
)
LOG["outcome"] = np.where(random.random(SIZE) < LOG["score"], "repaid", "defaulted")
LOG["outcome"] = LOG["outcome"].mask(LOG["month"] == "2026-03")  # none is known yet
MONTHS = [rows.reset_index(drop=True) for _, rows in LOG.groupby("month")]


def cast(name, kind):
    return lambda table: replaced(table, name, table[name].cast(kind))


def replaced(table, name, cells):
    return table.set_column(table.schema.get_field_index(name), name, cells)


def blanks_as_floats(table):
    if table["outcome"].null_count < len(table):
        return table
    return replaced(table, "outcome", pyarrow.nulls(len(table), "double"))


DRIFTS = {  # what one file may have, and another not
    "float32": cast("score", "float32"),
    "string_view": cast("sex", pyarrow.string_view()),
    "large_string": cast("id", "large_string"),
    "int8": cast("band", "int8"),
    "floats": cast("band", "double"),
    "categories": lambda table: replaced(table, "sex", table["sex"].dictionary_encode()),
    "all NaN": blanks_as_floats,
    "another order": lambda table: table.select(table.column_names[::-1]),
    "a new column": lambda table: table.append_column("note", table["sex"]),
    "no month": lambda table: table.drop_columns("month"),
}


def in_hive_folders(folder, drifts, ids):
    for rows, own in zip(MONTHS, drifts, strict=True):
        table = pyarrow.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
        own = own - {"string_view"} if "categories" in own else own
        for name in sorted(own - {"large_string"} if ids == "uuid" else own):
            table = DRIFTS[name](table)
        if ids == "uuid":
            table = replaced(table, "id", pyarrow.array(map(uuid.UUID, rows["id"]), pyarrow.uuid()))
        (place := folder / f"month={rows['month'][0]}").mkdir(parents=True)
        pyarrow.parquet.write_table(table, place / "part.parquet", row_group_size=150)


def by_pandas(folder, partitioned, periods):
    folder.mkdir()
    for at, rows in enumerate(MONTHS):
        if periods and not partitioned:
            rows = rows.assign(month=pd.PeriodIndex(rows["month"], freq="M"))
        if rows["outcome"].isna().all():
            rows = rows.assign(outcome=np.nan)
        if partitioned:
            rows.to_parquet(folder, partition_cols=["month"])
        else:
            rows.to_parquet(folder / f"{at}.parquet")


def by_deltalake(folder, partitioned, edits, names_in_log_alone):
    """Each edit first makes the table wrong, and then puts it right."""
    months = [rows.copy() for rows in MONTHS]
    if "update" in edits:
        months[0]["sex"] = months[0]["sex"].replace("female", "F")
    if "delete" in edits:
        months[1] = pd.concat([months[1], months[1][:9].assign(id="stray")], ignore_index=True)
    if "merge" in edits:
        months[2].loc[:20, "score"] = 0.05
    for rows in months:
        write_deltalake(folder, rows, mode="append", partition_by=["month"] * partitioned or None)
    if "update" in edits:
        DeltaTable(folder).update({"sex": "'female'"}, predicate="sex = 'F'")
    if "delete" in edits:
        DeltaTable(folder).delete("id = 'stray'")
    if "merge" in edits:
        merge = DeltaTable(folder).merge(MONTHS[2][:21], "s.id = t.id", "s", "t")
        merge.when_matched_update_all().execute()
    if "compact" in edits:
        DeltaTable(folder).optimize.compact()
    if names_in_log_alone:  # as with randomised file prefixes
        for place in list(folder.glob("month=*")):
            new = place.rename(folder / f"p{place.name[-2:]}")
            for file in (folder / "_delta_log").glob("*.json"):
                file.write_text(file.read_text().replace(f"{place.name}/", f"{new.name}/"))


def figures(folder, name, *, tallied=False):
    spec = {
        "data": {"nodes": name, "id": "id", "label": "outcome", "favourable": "repaid"},
        "model": {"predictions": name, "score": "score", "score_class": "repaid", "cutoff": 0.7},
        "groups": [{"by": "sex"}],
        "criteria": [
            {"metric": "equal_opportunity"},
            {"metric": "impact_ratio", "given": ["band"]},
        ],
        "remedies": False,
        "causes": False,
    }
    spec["data"]["period"] = "month"
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("auditor.readers.long_logs.MANY_ROWS", 0 if tallied else SIZE)
        results = run(load(folder / "spec.yaml"), None, Options())
    assert bool(results.scope.tallied) == tallied
    return [(f.period, f.value and round(f.value, 9), f.population) for f in results.findings]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csv")
    LOG.to_csv(folder / "log.csv", index=False)
    return figures(folder, "log.csv")


def check(expected, write, *ways):
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, "log"), *ways)
        assert figures(Path(scratch), "log") == expected
        assert figures(Path(scratch), "log", tallied=True) == expected


EACH_FILES = st.lists(st.sets(st.sampled_from(list(DRIFTS))), min_size=PARTS, max_size=PARTS)


@settings(max_examples=12)
@given(EACH_FILES, st.sampled_from(["text", "uuid"]))
def test_files_whose_types_drift(expected, drifts, ids):
    check(expected, in_hive_folders, drifts, ids)


@given(st.booleans(), st.booleans())
def test_what_pandas_appends(expected, partitioned, periods):
    check(expected, by_pandas, partitioned, periods)


@settings(max_examples=12)
@given(
    st.booleans(), st.sets(st.sampled_from(["update", "delete", "merge", "compact"])), st.booleans()
)
def test_a_delta_table_that_was_edited(expected, partitioned, edits, names_in_log_alone):
    check(expected, by_deltalake, partitioned, edits, names_in_log_alone)


@pytest.mark.parametrize("fault", ["type", "damage", "partition"])
def test_an_error_names_the_file(tmp_path, fault):
    (folder := tmp_path / "log/band=high").mkdir(parents=True)
    MONTHS[0].to_parquet(tmp_path / "log/a.parquet")
    rows = MONTHS[1].assign(score="high") if fault == "type" else MONTHS[1].drop(columns="band")
    rows.to_parquet(folder / "b.parquet")
    if fault == "damage":
        (folder / "b.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"log/band=high/b\.parquet"):
        read_table(tmp_path / "log")
