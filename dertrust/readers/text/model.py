"""Runs the reader's network on ONNX Runtime."""

from collections import defaultdict
from itertools import batched
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from dertrust.core.quantities import DER_NAME, FIGURE_MARKS, FLAGS, QUANTITY_NAMES, UNIT_FACTORS
from dertrust.readers.text.lexer import Lexed
from dertrust.readers.text.vocabulary import Vocabulary, windows
from dertrust.threads import side_by_side

NETWORK_FILE = "reader.onnx"

# For each token the network gives a logit for each mark of a figure, each unit and each flag. The
# marks are not exclusive: one "none" can stand for several quantities.
UNITS = (*UNIT_FACTORS["energy"], *UNIT_FACTORS["time"])
OUTPUTS = (*FIGURE_MARKS, *UNITS, *FLAGS)
MARK_LOGITS = slice(0, len(FIGURE_MARKS))
UNIT_LOGITS = slice(MARK_LOGITS.stop, MARK_LOGITS.stop + len(UNITS))
FLAG_LOGITS = slice(UNIT_LOGITS.stop, len(OUTPUTS))
# A network of bundle format 1 gives only these, and so never marks anything else.
FORMAT_1_OUTPUTS = [OUTPUTS.index(name) for name in (*QUANTITY_NAMES, *UNITS, DER_NAME)]
_NEVER = -30.0

Logits = NDArray[np.float32]
_TOKENS_A_BATCH, _MANY_WINDOWS = 1024, 512
_REMEMBERED_LAYOUTS = 2000


class ReaderModel:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Callers run batches side by side, which uses the cores better.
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
        outputs = [np.empty((0, len(OUTPUTS)), np.float32)] * len(sequences)
        by_length.pop(0, None)
        groups = [
            group
            for length, indices in by_length.items()
            for group in batched(indices, _TOKENS_A_BATCH // length, strict=False)
        ]

        def run_group(group: tuple[int, ...]) -> Logits:
            batch = np.stack([sequences[index] for index in group]).astype(np.int64)
            return _in_full(self._session.run(None, {"tokens": batch})[0])

        # Many documents keep the cores busy between them, but one long one would not.
        each = side_by_side if len(sequences) > _MANY_WINDOWS else map
        for group, given in zip(groups, each(run_group, groups), strict=True):
            for index, rows in zip(group, given, strict=True):
                outputs[index] = rows
        return outputs

    def _run_new(self, sequences: list[NDArray[np.int32]]) -> list[Logits]:
        if len(self._remembered) > _REMEMBERED_LAYOUTS:
            # Replaced, not cleared: another thread may be reading it.
            self._remembered = {}
        known, keys = self._remembered, [tokens.tobytes() for tokens in sequences]
        new = {key: tokens for key, tokens in zip(keys, sequences, strict=True) if key not in known}
        known.update(zip(new, self.run(list(new.values())), strict=True))
        return [known[key] for key in keys]


def _in_full(logits: Logits) -> Logits:
    if logits.shape[-1] == len(OUTPUTS):
        return logits
    full = np.full((*logits.shape[:-1], len(OUTPUTS)), _NEVER, np.float32)
    full[..., FORMAT_1_OUTPUTS] = logits
    return full
