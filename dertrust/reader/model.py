"""Runs the reader's network on ONNX Runtime."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from dertrust.core.quantities import QUANTITY_NAMES, UNIT_FACTORS
from dertrust.reader.lexer import Lexed
from dertrust.reader.vocabulary import Vocabulary
from dertrust.reader.windows import windows

NETWORK_FILE = "reader.onnx"

# For each token the network gives a logit for each quantity, for each unit, and for being part of
# the DER's name. The quantities are not exclusive: one "none" can stand for several.
UNITS = (*UNIT_FACTORS["energy"], *UNIT_FACTORS["time"])
QUANTITY_LOGITS = slice(0, len(QUANTITY_NAMES))
UNIT_LOGITS = slice(QUANTITY_LOGITS.stop, QUANTITY_LOGITS.stop + len(UNITS))
NAME_LOGIT = UNIT_LOGITS.stop
OUTPUTS = NAME_LOGIT + 1

Logits = NDArray[np.float32]
_TOKENS_A_BATCH = 1024
_REMEMBERED_LAYOUTS = 2000


class ReaderModel:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Batches run side by side, which uses the cores better than splitting each small product.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / NETWORK_FILE, options, providers=["CPUExecutionProvider"]
        )
        self._vocabulary = Vocabulary.load(folder)
        self._remembered: dict[bytes, Logits] = {}

    def logits(self, documents: list[Lexed], remember: bool) -> list[Logits]:
        """A row for each word of each document. With `remember`, equal windows run only once."""
        cut = [windows(lexed, self._vocabulary) for lexed in documents]
        tokens = [window.tokens for document in cut for window in document]
        outputs = iter(self._run_new(tokens) if remember else self.run(tokens))
        return [
            np.concatenate([next(outputs)[window.positions] for window in document])
            for document in cut
        ]

    def run(self, sequences: list[NDArray[np.int32]]) -> list[Logits]:
        by_length = defaultdict(list)
        for index, tokens in enumerate(sequences):
            by_length[len(tokens)].append(index)
        groups = [
            indices[start : start + _TOKENS_A_BATCH // length]
            for length, indices in by_length.items()
            if length
            for start in range(0, len(indices), _TOKENS_A_BATCH // length)
        ]

        def run_group(group: list[int]) -> Logits:
            batch = np.stack([sequences[index] for index in group]).astype(np.int64)
            logits: Logits = self._session.run(None, {"tokens": batch})[0]
            return logits

        outputs = [np.empty((0, OUTPUTS), np.float32)] * len(sequences)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for group, logits in zip(groups, pool.map(run_group, groups), strict=True):
                for index, rows in zip(group, logits, strict=True):
                    outputs[index] = rows
        return outputs

    def _run_new(self, sequences: list[NDArray[np.int32]]) -> list[Logits]:
        if len(self._remembered) > _REMEMBERED_LAYOUTS:
            self._remembered.clear()
        keys = [tokens.tobytes() for tokens in sequences]
        new = {
            k: tokens
            for k, tokens in zip(keys, sequences, strict=True)
            if k not in self._remembered
        }
        self._remembered.update(zip(new, self.run(list(new.values())), strict=True))
        return [self._remembered[key] for key in keys]
