"""A typed graph that is scored in blocks and sampled, against the same module on the whole."""

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric import nn

import auditor
from auditor.explanations.contributions import Decomposition
from auditor.graph import excerpt as excerpts
from auditor.models.gnn import blocks
from auditor.models.kinds.in_blocks import read_for
from auditor.models.kinds.registry import kind_of
from auditor.population.dataset import prepare
from auditor.work import Work
from benchmarks import typed_scale
from benchmarks.setup import request_of
from tests.models.submitting import probabilities
from tests.models.test_typed import Bank, Relational, Skips, Stack, by_relation, direct, mixed
from tests.support import MEASURE_ONLY, audit

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


class Encoded(Stack):
    def forward(self, x_dict, edge_index_dict):
        x = {name: self.encoders[name](each).relu() for name, each in x_dict.items()}
        for conv in self.convs:
            x = {name: each.relu() for name, each in conv(x, edge_index_dict).items()}
        return self.head(x["loan"])


def sums(key):
    return nn.GINConv(nn.MLP([6, 5, 6])) if "owns" in key[1] else nn.SAGEConv(6, 6, aggr="sum")


MODULES = {
    "to_hetero": lambda d: nn.to_hetero(nn.GraphSAGE((-1, -1), 16, 2, 2), d.metadata()),
    "skips": lambda d: nn.to_hetero(Skips(), d.metadata(), aggr="mean"),
    "encoded": lambda d: Encoded(by_relation(d, sums)),
    "rgcn": lambda d: Relational(),
}


def in_blocks(folder, build):
    bank = Bank(folder)
    torch.manual_seed(0)
    module = build(bank.data()).eval()
    direct(module, bank.data())
    request = request_of(bank.spec(sample=200), None, module)
    kind, source = read_for(kind_of(request))
    dataset = prepare(source, request.spec, 0)
    submitted = kind.submit(source, dataset.graph, dataset.known, 0, Work())
    return bank, module, dataset.graph, submitted.blocks


@pytest.fixture(scope="module", params=MODULES)
def scored(request, tmp_path_factory):
    return in_blocks(tmp_path_factory.mktemp("bank"), MODULES[request.param])


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([0, 2, 20]))
def test_blocks_and_excerpts_give_the_modules_own_scores(scored, seed, listed):
    bank, module, graph, scorer = scored
    random = np.random.default_rng(seed)
    cases = np.sort(random.permutation(40)[:5])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excerpts, "MOST_LISTED", listed)
        patch.setattr(blocks, "MESSAGES_AT_ONCE", 100)
        excerpt = excerpts.Outline(graph.links, cases, symmetric=False).excerpt(graph, Work())
        small = excerpt.graph
        keep = (random.random(small.links.count) < 0.6) | ~small.links.removable
        keep_of_whole = ~np.isin(np.arange(graph.links.count), excerpt.edges[~keep])
        of_blocks = scorer.logits(keep_of_whole)[:40]
    expected = direct(module, bank.data(graph.links.rows[keep_of_whole]))
    np.testing.assert_allclose(probabilities(of_blocks), expected, atol=1e-4)

    stack = scorer.for_excerpt(excerpt)
    after = stack.predict(small.keeping(keep))[:5]
    np.testing.assert_allclose(probabilities(after), expected[cases], atol=1e-4)
    paths = Decomposition(stack.network(small), keep).paths(0)
    np.testing.assert_allclose(paths.total, after[0] - stack.predict(small)[0], atol=1e-4)


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda d: Encoded(by_relation(d, mixed)), "not a stack of SAGE"),
        (lambda d: Stack(by_relation(d, sums)), "changes its features"),  # it has a tanh
    ],
)
def test_a_module_that_blocks_cannot_copy_is_not_sampled(tmp_path, build, reason):
    with pytest.raises(auditor.InputError, match=reason):
        in_blocks(tmp_path, build)


def test_a_sampled_audit_has_the_whole_graphs_findings_a_remedy_and_paths(tmp_path):
    def run(name, **keys):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(typed_scale.SPEC | keys))
        return auditor.run(tmp_path / f"{name}.yaml", pdf=False, trust_code=True)

    typed_scale.write_bank(tmp_path, 6000)
    whole = run("whole", remedies=False, **MEASURE_ONLY)
    brief = {"mitigation": {"candidates": 1, "steps": 15}, "explanations": {"traced": 5}}
    sampled = run("sampled", sample=1500, causes=False, **brief)
    assert sampled.scope.sample.cases == 1500 and not whole.scope.sample
    assert sampled.findings[0].value == pytest.approx(whole.findings[0].value)
    assert sampled.paths and all(each.exact and each.residual < 1e-6 for each in sampled.paths)
    removed = pd.read_csv(tmp_path / "sampled-audit/evidence/removed_edges.csv")
    assert set(removed["type"]) == {"pays"}
    assert audit("verify", tmp_path / "sampled-audit").exit_code == 0

    assert "rescoring" in sampled.recommendation.finalists
    folder = tmp_path / "sampled-audit"
    applied = auditor.apply(folder, tmp_path / "sampled.yaml", remedy="rescoring", trust_code=True)
    evidence = pd.read_csv(folder / "evidence/predictions.csv")
    assert list(applied["recommended"]) == list(evidence["option:rescoring"])

    baseline = run("baseline", sample=1000, model={"epochs": 60}, remedies=False, **MEASURE_ONLY)
    assert baseline.model.accuracy.value > baseline.model.commonest.value + 0.1
