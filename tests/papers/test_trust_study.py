import numpy as np
import polars as pl
import pytest
from torch import nn

from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.papers.recipes import StudySettings
from dertrust.papers.trust_models import predict_normal, train_classifier
from dertrust.papers.trust_study import (
    ATTENTION,
    FOREST,
    MAJORITY,
    OURS,
    SIGMAS,
    run_study,
    study_figures,
)
from dertrust.trust.examples import paper_examples
from dertrust.trust.network import TrustNetwork


@pytest.fixture(scope="module")
def study():
    settings = StudySettings(units=3000, epochs=10, explained_rows=10)
    return run_study(TrustNetwork(SHIPPED_BUNDLE / "trust"), settings)


def test_the_2026_classifier_has_its_layers_and_tells_the_classes_apart(rng):
    model = train_classifier("solar", count=5000)
    test = paper_examples(1000, rng, ("solar",))
    assert [m.out_features for m in model if isinstance(m, nn.Linear)] == [64, 32, 16, 1]
    assert test.accuracy(predict_normal(model, test.metrics)) >= 0.995
    assert not predict_normal(model, np.array([[1, 1, np.nan, 1, 1]]))[0]


def test_over_repeats_ours_keeps_up_with_the_papers_models_at_every_noise_level(study):
    accuracy = study.noise.pivot("model", index="sigma", values="accuracy")
    assert tuple(accuracy["sigma"]) == SIGMAS
    for baseline in (ATTENTION, FOREST):
        assert accuracy[baseline][0] >= 0.995
        assert (accuracy[OURS] - accuracy[baseline]).min() >= -0.005
    assert study.noise.filter(model=MAJORITY)["auc"].to_list() == [0.5] * len(SIGMAS)


def test_ours_is_92_percent_right_at_the_most_noise(rng):
    network = TrustNetwork(SHIPPED_BUNDLE / "trust")
    test = paper_examples(100_000, rng).noisy(0.15, rng)
    assert test.accuracy(network.trust(test.metrics) >= network.theta) >= 0.92


def test_ours_catches_the_single_faults_that_the_forest_misses(study):
    worst = dict(study.faults.group_by("model").agg(pl.min("caught")).rows())
    assert worst[OURS] == 1
    assert worst[FOREST] < 1


def test_both_attention_networks_are_explained_and_drawn(study):
    for explanation in study.explanations:
        assert explanation.shap_values.shape == (10, 5)
        assert np.abs(explanation.shap_values).max() > 0.05
        assert explanation.attention.sum(axis=1) == pytest.approx(1)
    legend = study_figures(study)["noise_curves"].legends[0]
    assert {text.get_text() for text in legend.get_texts()} == set(study.noise["model"])
