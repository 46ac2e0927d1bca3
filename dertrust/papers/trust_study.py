"""The 2025 paper's noise study (its section 4.2), with our network beside its three models.

Each repeat draws fresh solar and wind units, splits them 70/30, and trains the baselines again. All
models are tested on the same noisy rows. The paper does not say whether its models saw noise in
training, so both are run: on the clean 70%, and on that 70% mixed with noise and fleet faults
exactly as our network's training data is.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl
import torch
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score
from torch import nn

from dertrust.learning.trust.data import TRAINING_NOISE, TrustData
from dertrust.papers import trust_attention, trust_classifier
from dertrust.papers.trust_attention import AttentionNetwork, attention_weights, gradient_shap
from dertrust.papers.trust_fitting import fit, probabilities
from dertrust.papers.trust_settings import StudySettings
from dertrust.synthetic.fleet import fleet_units
from dertrust.trust.examples import Examples, paper_examples, single_faults
from dertrust.trust.network import Floats, TrustNetwork
from dertrust.trust.policy import FAULT_LIMITS
from dertrust.trust.shapley import shapley_values

SIGMAS = (0.0, 0.01, 0.02, 0.05, 0.10, 0.15)
SCORES = ("accuracy", "f1", "auc")
TRAINING_SHARE = 0.7
# Rows of each single fault, and of each noise level.
FAULT_ROWS = 500
NOISY_ROWS = 15_000

OURS = "dertrust"
ATTENTION = "2025 network"
FOREST = "random forest"
MAJORITY = "majority class"
SAME_DATA = " on our data"

ModuleT = TypeVar("ModuleT", bound=nn.Module)


@dataclass(frozen=True)
class Contender:
    name: str
    score: Callable[[Floats], Floats]
    threshold: float


@dataclass(frozen=True)
class Explanation:
    """Of one model on some test rows. Each array is [rows, 5]."""

    model: str
    method: str
    metrics: Floats
    shap_values: Floats
    attention: Floats


@dataclass(frozen=True)
class Study:
    # By model and sigma: the mean of each of SCORES over the repeats, and its `_sd`.
    noise: pl.DataFrame
    # By model and fault: the share `caught`, over all repeats.
    faults: pl.DataFrame
    explanations: list[Explanation]


def run_study(network: TrustNetwork, settings: StudySettings) -> Study:
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    noise: list[dict[str, Any]] = []
    faults: list[dict[str, Any]] = []
    for _ in range(settings.repeats):
        units = paper_examples(settings.units, rng, alpha=network.alpha)
        training, test = units.split(TRAINING_SHARE, rng)
        attention = _fitted(AttentionNetwork(), training, settings, rng)
        contenders = [
            Contender(OURS, network.trust, network.theta),
            Contender(ATTENTION, partial(probabilities, attention), trust_attention.THETA),
            *_other_baselines(training, network.alpha, settings, rng),
        ]
        noise += _noise_scores(contenders, test, rng)
        faults += _faults_caught(contenders, rng)

    shown = test.metrics[: settings.explained_rows]
    explanations = [
        Explanation(
            OURS,
            "exact, against a perfect unit",
            shown,
            shapley_values(network.trust, shown),
            network.attention(shown),
        ),
        Explanation(
            ATTENTION,
            "GradientExplainer, 100 background rows",
            shown,
            gradient_shap(attention, training, shown, rng),
            attention_weights(attention, shown),
        ),
    ]
    scores = pl.col(*SCORES)
    return Study(
        pl.DataFrame(noise)
        .group_by("model", "sigma", maintain_order=True)
        .agg(scores.mean(), scores.std(ddof=0).name.suffix("_sd")),
        pl.DataFrame(faults).group_by("model", "fault", maintain_order=True).mean(),
        explanations,
    )


def _other_baselines(
    clean: Examples, alpha: float, settings: StudySettings, rng: np.random.Generator
) -> Iterator[Contender]:
    def from_sklearn(name: str, model: Any, examples: Examples) -> Contender:
        model.fit(*examples)
        return Contender(name, lambda metrics: model.predict_proba(metrics)[:, 1], 0.5)

    def forest() -> Any:
        return RandomForestClassifier(random_state=int(rng.integers(2**31)))

    yield from_sklearn(FOREST, forest(), clean)
    yield from_sklearn(MAJORITY, DummyClassifier(strategy="most_frequent"), clean)
    classifier = _fitted(trust_classifier.new_classifier(), clean, settings, rng)
    yield Contender(
        "2026 classifier", partial(probabilities, classifier), trust_classifier.THRESHOLD
    )

    fleet = Examples.of(fleet_units(settings.units, rng), alpha)
    mixed = TrustData(clean, fleet).batch(settings.units, TRAINING_NOISE, rng)
    attention = _fitted(AttentionNetwork(), mixed, settings, rng)
    yield Contender(ATTENTION + SAME_DATA, partial(probabilities, attention), trust_attention.THETA)
    yield from_sklearn(FOREST + SAME_DATA, forest(), mixed)


def _fitted(
    model: ModuleT, examples: Examples, settings: StudySettings, rng: np.random.Generator
) -> ModuleT:
    fit(model, examples, settings.epochs, rng)
    return model


def _noise_scores(
    contenders: list[Contender], test: Examples, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    # Each test unit comes several times with other noise, which steadies the estimate.
    repeated = test.take(np.resize(np.arange(len(test.sound)), max(NOISY_ROWS, len(test.sound))))
    for sigma in SIGMAS:
        noisy = repeated.noisy(sigma, rng)
        for contender in contenders:
            scores = contender.score(noisy.metrics)
            trusted = scores >= contender.threshold
            yield {
                "model": contender.name,
                "sigma": sigma,
                "accuracy": noisy.accuracy(trusted),
                "f1": f1_score(noisy.sound, trusted),
                "auc": roc_auc_score(noisy.sound, scores),
            }


def _faults_caught(
    contenders: list[Contender], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    for fault in FAULT_LIMITS:
        units = single_faults(fault, FAULT_ROWS, rng)
        for contender in contenders:
            caught = units.accuracy(contender.score(units.metrics) >= contender.threshold)
            yield {"model": contender.name, "fault": fault, "caught": caught}
