"""Small synthetic inputs, and ways to run the product on them."""

import functools
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml
from click.testing import CliRunner

import auditor
from auditor.cli import main
from auditor.graph.merging import merge
from auditor.models.gnn.architectures import Design
from auditor.models.gnn.network import Network
from auditor.population.dataset import prepare, read_source
from auditor.scaffold.example_lending import example_files
from auditor.spec.loader import load
from auditor.statistics.class_rows import ClassRows

ROOT = Path(__file__).parents[1]
FEATURES = ["income", "utilisation", "missed_payments", "years_with_bank"]
MEASURE_ONLY = {"mitigation": False, "explanations": False, "causes": False}


def audit(*arguments):
    # Before 8.2, click keeps standard error apart only on request.
    apart = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}
    return CliRunner(**apart).invoke(main, list(map(str, arguments)))


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def table(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def stored(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


@functools.cache
def _example(size):
    return example_files(size)


class Files:
    """The synthetic example, as text tables that a test may change before it writes a spec."""

    def __init__(self, folder, size=400):
        self.folder, self.out = folder, folder / "spec-audit"
        self.nodes = table(io.StringIO(_example(size)["customers.csv"]))
        self.edges = table(io.StringIO(_example(size)["links.csv"]))

    def spec(self, data=None, raw=None, **keys):
        """`raw` gives files' bytes or text by name. A data key set to None is left out."""
        self.nodes.to_csv(self.folder / "nodes.csv", index=False)
        self.edges.to_csv(self.folder / "edges.csv", index=False)
        for name, content in (raw or {}).items():
            (self.folder / name).write_bytes(content.encode() if type(content) is str else content)
        usual = {
            "nodes": "nodes.csv",
            "edges": "edges.csv",
            "id": "customer_id",
            "label": "outcome",
            "favourable": "repaid",
            "synthetic": True,
        }
        spec = {"about": {"date": "2026-01-05"}, "data": usual | (data or {}), **keys}
        (self.folder / "spec.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
        return self.folder / "spec.yaml"

    def dataset(self, data=None, raw=None, **keys):
        return dataset_of(self.spec(data, raw, **keys))

    def results(self, data=None, raw=None, **keys):
        """The audit's results, without writing a folder."""
        from auditor.commands.run import Options, run

        return run(load(self.spec(data, raw, **keys)), None, Options())

    def run(self, data=None, raw=None, pdf=False, **keys):
        return auditor.run(self.spec(data, raw, **keys), pdf=pdf, trust_code=True)

    def refusal(self, data=None, raw=None, **keys):
        outcome = audit("check", self.spec(data, raw, **keys), "--trust-code")
        assert outcome.exit_code == 2, outcome.output
        return outcome.stderr

    def recorded(self, decisions, data=None, **keys):
        """Results for these recorded decisions, by sex, with every node a test node."""
        self.nodes["fold"] = "test"
        rows = pd.DataFrame({"customer_id": self.nodes["customer_id"], "prediction": decisions})
        keys = {"groups": [{"by": "sex"}], "model": {"predictions": "scores.csv"}} | keys
        raw = {"scores.csv": rows.to_csv(index=False)}
        return self.results({"split": "fold"} | (data or {}), raw, **keys)


def dataset_of(spec):
    request = load(spec)
    return prepare(read_source(request, supplied=False), request.spec, request.spec.seed)


def links_of(size, ends, weights=None, directed=False):
    ends = np.array(ends, dtype=np.int64).reshape(2, -1)
    return merge(size, ends, weights, directed=directed, where=str).links


def random_links(random, size, *, directed=False, weighted=False, density=1.5):
    """The last node is always isolated."""
    ends = random.integers(size - 1, size=(2, int(density * size)))
    ends = links_of(size, np.hstack([ends, [[0], [1]]]), directed=directed).edges
    weights = random.uniform(0.2, 3, ends.shape[1]) if weighted else None
    return links_of(size, ends, weights, directed)


def random_network(random, links, architecture="gcn", layers=2, classes=3):
    """The network, its features and its state dict. Some hidden units are dead."""
    design = Design(architecture, layers, 5, 1)
    state = design.initial(4, classes, torch.Generator().manual_seed(int(random.integers(999))))
    for name, tensor in state.items():
        if name.endswith("bias"):
            tensor += torch.tensor(random.normal(size=len(tensor)) / 2).float()
            tensor[0] -= 20 * (len(tensor) == 5)
    x, assembled = torch.tensor(random.normal(size=(links.size, 4))).float(), design.assemble(state)
    return Network(assembled, x @ assembled[0].weight, links), x, state


def sample_of(labels, decisions, groups, favourable=1, probabilities=None, clusters=None):
    labels, decisions, groups = map(np.asarray, (labels, decisions, groups))
    return ClassRows(
        labels=labels,
        decisions=decisions,
        probabilities=probabilities,
        groups=groups,
        clusters=np.zeros(len(labels), dtype=int) if clusters is None else clusters,
        names=list("abcdefg")[: groups.max() + 1],
        classes=[str(label) for label in range(max(labels.max(), decisions.max(), 1) + 1)],
        favourable=favourable,
    )


def counted(*cells, **options):
    """A sample from (group, label, decision, how many) rows."""
    groups, labels, decisions = np.repeat(np.array(cells)[:, :3], np.array(cells)[:, 3], axis=0).T
    return sample_of(labels, decisions, groups, **options)
