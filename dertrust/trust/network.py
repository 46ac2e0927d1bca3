"""The trained trust network, run on ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

NETWORK_FILE = "network.onnx"
CONSTANTS_FILE = "trust.json"

# Few enough that the activations stay in the processor's cache.
ROWS_PER_PASS = 2048

Floats = NDArray[np.float64]


class TrustNetwork:
    """Scores rows of the five metrics, in the order of `METRIC_NAMES`."""

    def __init__(self, folder: Path) -> None:
        constants = json.loads((folder / CONSTANTS_FILE).read_bytes())
        self.alpha: float = constants["alpha"]
        self.theta: float = constants["theta"]
        options = onnxruntime.SessionOptions()
        # A pass is too short to repay a pool of threads.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            folder / NETWORK_FILE, options, providers=["CPUExecutionProvider"]
        )

    def trust(self, metrics: ArrayLike) -> Floats:
        """Each row's score in [0, 1]."""
        return self._run("trust", metrics)

    def attention(self, metrics: ArrayLike) -> Floats:
        """The weight that each row's score gives to each metric. A row's weights add up to 1."""
        return self._run("attention", metrics)

    def _run(self, output: str, metrics: ArrayLike) -> Floats:
        rows = np.atleast_2d(np.ascontiguousarray(metrics, np.float64))
        passes = np.split(rows, range(ROWS_PER_PASS, len(rows), ROWS_PER_PASS))
        return np.concatenate([self._session.run([output], {"metrics": p})[0] for p in passes])
