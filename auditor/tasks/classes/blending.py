"""Blending several views of each node's class into one, by multinomial regression."""

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

PRIOR_STRENGTH = 2.0


def blend(views: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Multinomial regression on (nodes, classes, views), shrunk towards the first view alone."""
    _, classes, count = views.shape
    prior = np.eye(count + classes)[0]
    truth = np.eye(classes)[labels]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(views @ point[:count] + point[count:], axis=1)
        errors = np.exp(logs) - truth
        pull = point - prior
        gradient = np.concatenate([np.tensordot(errors, views), errors.sum(axis=0)])
        value = PRIOR_STRENGTH * pull @ pull - (truth * logs).sum()
        return value, gradient + 2 * PRIOR_STRENGTH * pull

    point = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B").x
    return point[:count], point[count:]
