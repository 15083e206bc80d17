"""SNX and SNX-KL beside saliency and the unconstrained form, on MUTAG and on audit pairs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from auditor.explanations import siamese
from auditor.explanations.cases import pick_cases
from auditor.explanations.comparators import eligible, neighbourhood, pair_of, unit_embeddings
from auditor.explanations.fragments import Fragment, side_by_side
from auditor.explanations.representatives import ExplainedCases
from auditor.explanations.siamese import Pair
from auditor.graph.graph import Links
from auditor.graph.merging import merge
from auditor.models.gnn.architectures import Design
from auditor.models.gnn.network import Network
from benchmarks.setup import arguments, audited, data_folder, graph_spec, publish

KL_WEIGHT = 0.3
METHODS = ("SNX", "SNX-KL", "Unconstrained", "Saliency")
Triple = tuple[
    Pair, Pair, Pair
]  # a pair; the same under faint noise; its left graph with another partner


def closest(
    embeddings: np.ndarray, population: ExplainedCases, decisions: np.ndarray, node: int
) -> int | None:
    """The eligible node with the most similar embedding."""
    others = eligible(population, decisions, node)
    return int(others[np.argmax(embeddings[others] @ embeddings[node])]) if len(others) else None


def snx_kl(pair: Pair, own: torch.Tensor) -> torch.Tensor:
    """Stage 2, drawn towards the self-masks by a penalty."""
    prior = own.clamp(1e-3, 1 - 1e-3)

    def loss(mask: torch.Tensor) -> torch.Tensor:
        mask_ = mask.clamp(1e-6, 1 - 1e-6)
        kl = mask_ * (mask_ / prior).log() + (1 - mask_) * ((1 - mask_) / (1 - prior)).log()
        return pair.loss(mask).cpu() + KL_WEIGHT * kl.mean()

    return siamese.learn(own, loss)


def masks(pair: Pair) -> tuple[list[torch.Tensor], torch.Tensor]:
    own, whole = siamese.self_masks(pair), torch.ones(sum(pair.sizes), requires_grad=True)
    saliency = torch.autograd.grad(pair.similarity(*pair.embed(whole)), whole)[0].abs()
    unconstrained = siamese.learn(torch.full_like(own, 0.5), pair.loss)
    return [siamese.snx(pair, own), snx_kl(pair, own), unconstrained, saliency], own


def scores(triple: Triple) -> list[list[float]]:
    learned = [masks(pair) for pair in triple]
    left, rows = triple[0].sizes[0], []
    for method in range(len(METHODS)):
        quality = siamese.quality(triple[0], learned[0][0][method], learned[0][1])
        kept = [
            pair.harden(each[0][method])[:left] for pair, each in zip(triple, learned, strict=True)
        ]
        same = [float((kept[0] & other).sum() / (kept[0] | other).sum()) for other in kept[1:]]
        rows.append([quality.faithfulness_loss, quality.conformity, same[0], 1 - same[1]])
    return rows


def with_noise(network: Network) -> Network:
    return replace(
        network,
        projected=network.projected
        + 0.01 * network.projected.std() * torch.randn_like(network.projected),
    )


def molecules() -> tuple[Links, np.ndarray, torch.Tensor, np.ndarray]:
    def read(name: str) -> np.ndarray:
        return np.loadtxt(
            data_folder() / f"mutag/MUTAG/raw/MUTAG_{name}.txt", dtype=int, delimiter=","
        )

    atoms, owner = read("node_labels"), read("graph_indicator") - 1
    links = merge(len(atoms), read("A").T - 1, None, directed=False, where=str).links
    return links, owner, torch.eye(atoms.max() + 1)[atoms], read("graph_labels")


def mutag(count: int) -> Iterator[Triple]:
    """A Siamese GCN learns whether two of 150 molecules share a class; 38 others are explained."""
    (links, owner, x, labels), design = molecules(), Design("gcn", 3, 32, 300)
    train, held_out = np.split(np.random.default_rng(0).permutation(len(labels)), [150])
    parameters = {
        k: v.requires_grad_()
        for k, v in design.initial(x.shape[1], 16, torch.manual_seed(0)).items()
    }
    pool, optimiser = (
        torch.tensor(owner == train[:, None], dtype=torch.float32),
        torch.optim.Adam(parameters.values(), 0.01),
    )
    alike = torch.tensor(labels[train] == labels[train, None], dtype=torch.float32)

    def network() -> Network:
        layers = design.assemble(parameters)
        return Network(layers, x @ layers[0].weight, links)

    for _ in range(design.epochs):
        unit = torch.nn.functional.normalize(pool @ network().soft_logits(torch.ones(links.count)))
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(3 * unit @ unit.T, alike).backward()
        optimiser.step()
    parameters = {name: tensor.detach() for name, tensor in parameters.items()}

    def pair(model: Network, *graphs: int) -> Pair:
        edges = [np.flatnonzero(owner[links.edges[0]] == graph) for graph in graphs]
        union = side_by_side(model, [Fragment(links.edges[0, e[0]], tuple(e)) for e in edges])[0]
        sizes = [int((owner == graph).sum()) for graph in graphs]
        embed: Callable[[torch.Tensor], torch.Tensor] = lambda mask: torch.stack(  # noqa: E731
            [part.sum(dim=0) for part in union.soft_logits(mask).split(sizes)]
        )
        return Pair((links.edges[:, edges[0]], links.edges[:, edges[1]]), embed)

    for at in range(count):
        left, right, other = (int(held_out[(at + step) % len(held_out)]) for step in (0, 1, 2))
        yield (
            pair(network(), left, right),
            pair(with_noise(network()), left, right),
            pair(network(), left, other),
        )


def cora(count: int) -> Iterator[Triple]:
    audit = audited(graph_spec("cora"))
    submitted = audit.system.model
    dataset = audit.task.dataset
    population = ExplainedCases(
        dataset.graph.ids,
        dataset.labels,
        dataset.known.classes,
        None,
        dataset.groupings[0],
        dataset.test,
    )
    model = submitted.differentiable
    decisions = submitted.outputs.decisions
    assert isinstance(model, Network)
    embeddings, cases = (
        unit_embeddings(model),
        pick_cases(population, submitted.outputs, model.links.degree, 0),
    )
    strangers = np.random.default_rng(0).permutation(np.flatnonzero(population.grouping.codes == 1))
    for node, stranger in zip(
        cases[model.links.degree[cases] > 1][:count].tolist(), strangers, strict=False
    ):
        partner = closest(embeddings, population, decisions, node)
        assert partner is not None
        left, right, other = (neighbourhood(model, int(root)) for root in (node, partner, stranger))
        yield (
            pair_of(model, [left, right]),
            pair_of(with_noise(model), [left, right]),
            pair_of(model, [left, other]),
        )


if __name__ == "__main__":
    options, rows = arguments(__doc__, pairs=38), []
    torch.manual_seed(0)
    for name, triples in (("MUTAG", mutag), ("Cora", cora)):
        means = np.mean([scores(triple) for triple in triples(options.pairs)], axis=0)
        rows += [
            [name, method, *(f"{value:.3f}" for value in row)]
            for method, row in zip(METHODS, means, strict=True)
        ]
    publish(
        "siamese",
        ["Pairs", "Method", "Faithfulness loss", "Conformity", "Stability", "Sensitivity"],
        rows,
        options.write,
    )
