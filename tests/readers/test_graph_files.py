import functools
import http.server
import shutil
import threading

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data

from auditor.errors import AuditError, InputError
from auditor.graph.matrices import dense
from auditor.readers import public_datasets
from tests.support import dataset_of

STAR = sparse.csr_array((np.ones(19), (np.zeros(19, int), np.arange(1, 20))), shape=(20, 20))
WEIGHTS = sparse.csr_array(np.eye(20) * 0.25)


def write_npz(file, features=WEIGHTS, **changes):
    arrays = {"labels": np.arange(20) % 2}
    for name, matrix in (("adj", STAR), ("attr", features)):
        arrays |= {
            f"{name}_{k}": getattr(matrix, k) for k in ("data", "indices", "indptr", "shape")
        }
    np.savez(file, **arrays | changes)
    return {"data": {"file": str(file)}}


class Trap:
    """Unpickling this leaves a file behind."""

    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return open, (str(self.file), "w")


def test_an_npz_keeps_its_features_sparse_and_weighted(tmp_path):
    graph = dataset_of(write_npz(tmp_path / "g.npz")).graph
    assert sparse.issparse(graph.features)
    assert set(graph.features.data) == {0.25}
    assert graph.links.degree.tolist() == [19] + [1] * 19


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": WEIGHTS * np.nan}, "feature column 0 of node 0 is NaN"),
        ({"labels": np.zeros(3)}, "a row for every node"),
        ({"adj_indices": np.full(19, 99)}, "damaged"),
    ],
)
def test_a_bad_npz_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        dataset_of(write_npz(tmp_path / "g.npz", **changes))


def test_pickles_in_a_users_graph_are_never_run(tmp_path):
    trap = Trap(tmp_path / "sprung")
    write_npz(tmp_path / "g.npz", labels=np.array([trap] * 20))
    torch.save(Data(x=torch.ones(2, 1), extra=trap), tmp_path / "g.pt")
    for name in ("g.npz", "g.pt"):
        with pytest.raises(InputError, match="plain"):
            dataset_of({"data": {"file": str(tmp_path / name)}})
    assert not trap.file.exists()


def test_a_saved_data_gives_its_masks_and_attributes(tmp_path):
    rows = torch.arange(20)
    data = Data(
        x=torch.eye(20),
        edge_index=torch.tensor(np.stack(STAR.tocoo().coords)).long(),
        y=rows % 2,
        train_mask=rows < 10,
        val_mask=(rows >= 10) & (rows < 14),
        test_mask=rows >= 14,
        sex=["f", "f", "m", "m"] * 5,
    )
    torch.save(data, tmp_path / "g.pt")
    dataset = dataset_of({"data": {"file": str(tmp_path / "g.pt")}, "groups": [{"by": "sex"}]})
    assert dataset.test.tolist() == list(range(14, 20))
    assert dataset.groupings[0].codes[:4].tolist() == [0, 0, 1, 1]
    assert "Some edges were listed one way only, and were read as undirected." in dataset.notes


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder served on loopback in place of the datasets' own addresses."""
    (folder := tmp_path / "mirror").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        for name in ("PLANETOID_URL", "NPZ_URL"):
            monkeypatch.setattr(public_datasets, name, f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder
        server.shutdown()


def by_name(name, root):
    return dataset_of({"data": {"dataset": name, "root": str(root)}})


def test_a_named_graph_is_downloaded_once(mirror, tmp_path):
    write_npz(mirror / "ms_academic_cs.npz")
    assert by_name("Coauthor-CS", tmp_path).graph.links.count == 19
    shutil.rmtree(mirror)
    assert by_name("coauthor_cs", tmp_path).graph.links.count == 19


def test_a_failed_download_says_where_the_files_go(mirror, tmp_path):
    with pytest.raises(AuditError, match=r"offline, fetch .* put them in .*Cora.raw"):
        by_name("cora", tmp_path)


def test_planetoid_pickles_with_unknown_hashes_are_not_opened(mirror, tmp_path):
    for part in public_datasets.PLANETOID_PARTS:
        (mirror / f"ind.cora.{part}").write_bytes(b"not the published file")
    with pytest.raises(InputError, match="so it was not opened"):
        by_name("cora", tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_cora_by_name_equals_pygs_reading(public):
    ours = by_name("cora", public / "planetoid")
    theirs = read_planetoid_data(str(public / "planetoid/Cora/raw"), "cora")
    np.testing.assert_array_equal(dense(ours.graph.features), theirs.x)
    np.testing.assert_array_equal(ours.labels, theirs.y)
    arcs = (ours.graph.links.arcs().ends, theirs.edge_index.numpy())
    np.testing.assert_array_equal(*(np.unique(each, axis=1) for each in arcs))
