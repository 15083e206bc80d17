"""A file that would not fit is refused before it is read."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.population.dataset import read_source
from auditor.spec.loader import Request, load
from auditor.tables import memory
from auditor.tables.memory import GIB, MemoryLimit
from tests.readers.test_formats import workbook
from tests.support import python

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29, 3 * 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from auditor.cli import main
main(sys.argv[1:])
"""


def test_a_gzip_of_ten_gigabytes_is_refused_within_the_limit(files):
    pytest.importorskip("resource")
    raw = {"edges.csv.gz": gzip.compress(b"C00001,C00002\n" * 750_000) * 1000}
    spec = files.spec({"edges": "edges.csv.gz"}, raw)
    done = python("-c", CAPPED, "run", spec, "--max-memory", "1.5")
    assert done.returncode == 2, done.stderr
    assert "Reading edges.csv.gz needs about" in done.stderr


def many_rows(file):
    pd.DataFrame({"a": np.zeros(1_000_000, dtype=np.int8)}).to_parquet(file)


def one_far_cell(file):
    file.write_bytes(workbook(("a", pd.DataFrame({"a": [1]})), startrow=900_000, startcol=900))


def large_member(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data", bytes(20_000_000))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("n.parquet", many_rows),
        ("n.xlsx", one_far_cell),
        ("g.npz", large_member),
        ("g.pt", large_member),
    ],
)
def test_a_small_file_with_large_content_is_refused(tmp_path, name, write):
    write(tmp_path / name)
    data = {"file": name} if name.startswith("g") else {"nodes": name, "edges": name}
    spec = load({"data": data}, folder=tmp_path).spec
    with pytest.raises(InputError, match=f"Reading {name} needs about"):
        read_source(Request(spec, tmp_path, max_memory=0.01), supplied=False)


@pytest.mark.parametrize("file", ["memory/job/memory.limit_in_bytes", "job/memory.max"])
def test_a_containers_limit_counts(tmp_path, monkeypatch, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(str(GIB // 8))
    (tmp_path / "own").write_text("4:memory:/job/step\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert MemoryLimit.of().allowed == GIB // 8
