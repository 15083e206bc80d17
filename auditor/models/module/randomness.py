"""Making a team's random code repeatable, without disturbing the caller's own generators."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch


@contextlib.contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seeds the global generators of torch, NumPy and Python, and then puts them back."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    gpus = [] if device == "cpu" else [torch.device(device).index or 0]
    try:
        with torch.random.fork_rng(devices=gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
            np.random.seed(seed)
            random.seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
