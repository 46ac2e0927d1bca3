import numpy as np
import pytest
import torch

from dertrust.bundle import open_bundle
from dertrust.learning.reader import fit
from dertrust.learning.reader.examples import TOKEN, examples_of
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.learning.reader.network import load_network
from dertrust.readers.text.accuracy import field_accuracy
from dertrust.readers.text.model import ReaderModel
from dertrust.readers.text.reading import Reader
from dertrust.readers.text.vocabulary import Vocabulary
from dertrust.synthetic.documents import varied_documents, with_spans
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import with_logs

SMALL = {"width": 32, "tokens_a_batch": 512, "learning_rate": 0.01}


def scada_logs(count, rng):
    return with_spans(with_logs(fleet_units(count, rng), "scada", rng))


def test_the_reader_learns_from_random_weights(tmp_path, rng):
    settings = ReaderSettings(steps=200, blocks=("convolution", "recurrent", "attention"), **SMALL)
    result = train_reader(scada_logs(300, rng), scada_logs(50, rng), settings, tmp_path / "reader")
    fresh = scada_logs(50, rng)
    records = Reader(tmp_path / "reader").read(fresh.select("text"), "slm")
    loss, validation = result.curves["loss"], result.curves["validation_loss"]
    assert loss[max(loss)] < loss[100] / 3
    assert validation[max(loss)] < validation[0] / 3
    assert field_accuracy(records, fresh)["right"] > 0.98


def test_a_stopped_training_resumes_and_a_finished_one_leaves_nothing(tmp_path, rng, monkeypatch):
    settings = ReaderSettings(steps=110, blocks=("convolution",), **SMALL)
    logs, real_loss, calls = scada_logs(40, rng), fit.loss_of, []

    def failing_once(logits, batch):
        if logits.requires_grad:
            calls.append(None)
            if len(calls) == 105:
                raise KeyboardInterrupt
        return real_loss(logits, batch)

    monkeypatch.setattr(fit, "loss_of", failing_once)
    with pytest.raises(KeyboardInterrupt):
        train_reader(logs, logs, settings, tmp_path / "reader", checkpoint=tmp_path / "saved")
    result = train_reader(logs, logs, settings, tmp_path / "reader", checkpoint=tmp_path / "saved")
    assert (len(calls), list(result.curves["loss"])) == (115, [100, 110])
    assert not (tmp_path / "saved").exists()
    assert train_reader(logs, logs, settings, tmp_path / "undisturbed") == result


def test_onnx_runtime_agrees_with_torch(rng):
    folder = open_bundle().reader_folder
    examples = examples_of(varied_documents(12, rng, "test"), Vocabulary.load(folder))
    network = load_network(folder)[0].eval()
    served = ReaderModel(folder).run([example[TOKEN] for example in examples])
    for example, logits in zip(examples, served, strict=True):
        with torch.no_grad():
            wanted = network(torch.from_numpy(example[TOKEN]).long()[None])[0]
        np.testing.assert_allclose(logits, wanted.numpy(), atol=2e-3)


def test_the_shipped_bundle_is_small():
    sizes = [path.stat().st_size for path in open_bundle().folder.rglob("*.*")]
    assert sum(sizes) <= 8_000_000
