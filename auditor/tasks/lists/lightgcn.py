"""The built-in recommender (He et al. 2020). Its weights load into PyG's `LightGCN`."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from auditor.results.record import Array
from auditor.spec.model import ModelSpec
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.evaluation_users import EvaluationUsers
from auditor.tasks.lists.ranking import Embeddings

WIDTH = 64
RATE = 0.02
DECAY = 1e-3
LINKS_PER_STEP = 100_000
CHECK_EVERY = 20


def adjacency(catalogue: Catalogue) -> sparse.csr_array:
    """The training links both ways, symmetrically normalised. Users come before items."""
    train = catalogue.train
    both = (
        train + train.T
        if catalogue.one_type
        else sparse.block_array([[None, train], [train.T, None]])
    )
    both = sparse.csr_array(both, dtype=np.float32)
    scale = sparse.diags_array(1 / np.sqrt(np.maximum(np.diff(both.indptr), 1, dtype=np.float32)))
    return sparse.csr_array(scale @ both @ scale)


def smoothed(matrix: sparse.csr_array, values: np.ndarray, rounds: int) -> np.ndarray:
    """The values, plus what each of so many rounds of propagation makes of them."""
    total = values
    for _ in range(rounds):
        total = values + matrix @ total
    return total


@dataclass(frozen=True, eq=False)
class LightGCN:
    """`weight` is (nodes, width), before any propagation."""

    weight: Array
    layers: int

    def __str__(self) -> str:
        return f"{self.layers}-layer LightGCN with {self.weight.shape[1]} dimensions"

    @property
    def state(self) -> dict[str, np.ndarray]:
        alpha = np.full(self.layers + 1, 1 / (self.layers + 1), dtype=np.float32)
        return {"alpha": alpha, "embedding.weight": self.weight}

    def embeddings(self, catalogue: Catalogue) -> Embeddings:
        final = smoothed(adjacency(catalogue), self.weight, self.layers) / (self.layers + 1)
        return Embeddings(final[: catalogue.users.size], final[-catalogue.items.size :])


def train(
    catalogue: Catalogue, validation: EvaluationUsers | None, spec: ModelSpec, seed: int
) -> LightGCN:
    """Adam on the BPR loss. The step with the best NDCG on validation links is kept.

    The model is linear and its matrix symmetric, so a gradient goes back as values go forward.
    """
    random = np.random.default_rng(seed)
    matrix = adjacency(catalogue)
    size = matrix.shape[0]
    first_item = size - catalogue.items.size
    users, items = catalogue.train.nonzero()
    weight = random.normal(0, 0.1, (size, spec.hidden)).astype(np.float32)
    mean = np.zeros_like(weight)
    square = np.zeros_like(weight)
    best = LightGCN(weight, spec.layers)
    highest = -1.0
    for step in range(1, spec.epochs + 1):
        drawn = random.permutation(len(users))[:LINKS_PER_STEP]
        others = random.integers(first_item, size, len(drawn))
        triples = np.stack([users[drawn], first_item + items[drawn], others])
        final = smoothed(matrix, weight, spec.layers) / (spec.layers + 1)
        gradient = smoothed(matrix, _slope(final, *triples), spec.layers) / (spec.layers + 1)
        gradient += DECAY * np.bincount(triples.ravel(), minlength=size)[:, None] * weight
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        rate = RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        weight = weight - np.float32(rate) * mean / (np.sqrt(square) + np.float32(1e-8))
        if step % CHECK_EVERY == 0 or step == spec.epochs:
            model = LightGCN(weight, spec.layers)
            quality = _quality(model, catalogue, validation) if validation else step
            if quality > highest:
                best = model
                highest = quality
    return best


def _slope(final: np.ndarray, user: np.ndarray, has: np.ndarray, lacks: np.ndarray) -> np.ndarray:
    """The gradient of the summed loss in the final embeddings."""
    pull = expit(np.einsum("ij,ij->i", final[user], final[lacks] - final[has]))
    cells = (np.append(-pull, pull), (np.tile(user, 2), np.append(has, lacks)))
    pairs = sparse.coo_array(cells, shape=(len(final),) * 2)
    return pairs @ final + pairs.T @ final


def _quality(model: LightGCN, catalogue: Catalogue, validation: EvaluationUsers) -> float:
    found = model.embeddings(catalogue).shortlists(
        validation.users, validation.had, validation.k, catalogue
    )
    return float(validation.ndcg(found.lists(validation.k)).mean())
