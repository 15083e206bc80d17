"""The direction that lowers several objectives at once."""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor


def shortest_combination(gram: np.ndarray) -> np.ndarray:
    """The convex weights that give the shortest sum of gradients, from their Gram matrix."""
    values, vectors = np.linalg.eigh(gram / max(gram.diagonal().max(), 1e-300))
    # With a row of ones added, the least-squares solution is a multiple of the one that sums to 1.
    system = np.vstack([(vectors * np.sqrt(np.maximum(values, 0))).T, np.ones(len(gram))])
    weights = nnls(system, np.eye(len(system))[-1])[0]
    return weights / weights.sum()


def common_descent(losses: list[Tensor], parameters: list[Tensor]) -> list[Tensor]:
    """A gradient for each parameter. A small step against it raises none of the losses.

    Gradients are scaled to unit length first, or the flattest loss would halt all the others.
    """
    by_loss = [
        torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
        for loss in losses
    ]
    jacobian = torch.stack([torch.cat([part.ravel() for part in parts]) for parts in by_loss])
    lengths = jacobian.norm(dim=1)
    if (lengths > 0).any():
        jacobian = (jacobian / lengths[:, None])[lengths > 0]
    weights = shortest_combination((jacobian.double() @ jacobian.double().T).cpu().numpy())
    direction = jacobian.new_tensor(weights) @ jacobian
    parts = direction.split([parameter.numel() for parameter in parameters])
    return [part.view(parameter.shape) for part, parameter in zip(parts, parameters, strict=True)]
