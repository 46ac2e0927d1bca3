"""Random streams by name, so that resizing one split leaves every other as it was."""

import numpy as np


def generator(seed: int, *names: str) -> np.random.Generator:
    return np.random.default_rng([seed, *"/".join(names).encode()])
