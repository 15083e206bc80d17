"""The seven public graphs, fetched from where PyG fetches them."""

import hashlib
import os
import pickle
import urllib.request
import warnings
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from auditor.errors import AuditError, InputError
from auditor.graph.source import Source
from auditor.readers.from_arrays import from_arrays, from_npz, without_loops
from auditor.spec.data import DataSpec
from auditor.tables.memory import MemoryLimit

PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/master/data/"
NPZ_URL = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz/"

# PyG's folder, the file if it is an .npz, and the credit.
GRAPHS = {
    "cora": ("Cora", None, "Cora (Sen et al. 2008; Yang et al. 2016)"),
    "citeseer": ("CiteSeer", None, "Citeseer (Sen et al. 2008; Yang et al. 2016)"),
    "pubmed": ("PubMed", None, "PubMed (Namata et al. 2012; Yang et al. 2016)"),
    "amazon_photo": (
        "Photo",
        "amazon_electronics_photo.npz",
        "Amazon Photo (McAuley et al. 2015; Shchur et al. 2018)",
    ),
    "amazon_computers": (
        "Computers",
        "amazon_electronics_computers.npz",
        "Amazon Computers (McAuley et al. 2015; Shchur et al. 2018)",
    ),
    "coauthor_cs": ("CS", "ms_academic_cs.npz", "Coauthor CS (Shchur et al. 2018)"),
    "coauthor_physics": ("Physics", "ms_academic_phy.npz", "Coauthor Physics (Shchur et al. 2018)"),
}
PLANETOID_SHA256 = {
    "cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
    "cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
    "cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
    "cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
    "cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
    "cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
    "citeseer.allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
    "citeseer.ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
    "citeseer.graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
    "citeseer.test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
    "citeseer.tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
    "citeseer.ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
    "pubmed.allx": "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e",
    "pubmed.ally": "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
    "pubmed.graph": "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
    "pubmed.test.index": "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
    "pubmed.tx": "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
    "pubmed.ty": "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
}
PLANETOID_PARTS = ("allx", "ally", "tx", "ty", "graph", "test.index")


def from_name(spec: DataSpec, root: Path, memory: MemoryLimit, *, supplied: bool) -> Source:
    name = str(spec.dataset)
    folder, npz, credit = GRAPHS[name]
    raw = root / folder / "raw"
    if npz:
        files = [_fetched(NPZ_URL, raw / npz)]
        source = from_npz(files[0], spec, memory, supplied=supplied, as_pyg=True)
    else:
        files = [_fetched(PLANETOID_URL, raw / f"ind.{name}.{part}") for part in PLANETOID_PARTS]
        source = from_arrays(name, *_planetoid(files), spec, supplied, [])
    return replace(source, description=credit, files=files)


def _fetched(base: str, file: Path) -> Path:
    if file.exists():
        return file
    try:
        with urllib.request.urlopen(base + file.name, timeout=30) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise AuditError(
            f"Could not download {base}{file.name} ({error}). If this machine is offline, fetch "
            f"the dataset's files elsewhere and put them in {file.parent}, or use data.file."
        ) from None
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{file.name}.{os.getpid()}.partial")
    partial.write_bytes(content)
    return partial.replace(file)


def _verified(file: Path) -> Any:
    content = file.read_bytes()
    if hashlib.sha256(content).hexdigest() != PLANETOID_SHA256[file.name.removeprefix("ind.")]:
        raise InputError(
            f"{file} is not the published file, so it was not opened. Delete it to fetch it again."
        )
    if file.suffix == ".index":
        return np.array(content.split(), dtype=np.int64)
    with warnings.catch_warnings(action="ignore"):  # the pickles name old scipy modules
        return pickle.loads(content, encoding="latin1")


def _planetoid(files: list[Path]) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Rows come in two blocks, the second in the index's order. Rows in neither are empty."""
    known_x, known_y, other_x, other_y, neighbours, index = map(_verified, files)
    nodes = np.concatenate([np.arange(len(known_y)), index])
    size = nodes.max() + 1
    rows = sparse.vstack([known_x, other_x]).tocoo()
    features = sparse.csr_array((rows.data, (nodes[rows.row], rows.col)), (size, rows.shape[1]))
    labels = np.full(size, -1)
    labels[nodes] = np.vstack([known_y, other_y]).argmax(axis=1)
    ends = np.array([(node, other) for node, others in neighbours.items() for other in others]).T
    return without_loops(ends), features, labels
