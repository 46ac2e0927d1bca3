"""Stage: the noise study, as one MLflow run for each trust model and one for the figures."""

import logging

import mlflow
import polars as pl

from dertrust.papers.recipes import StudySettings
from dertrust.papers.trust_study import SCORES, Study, run_study, study_figures
from dertrust.platform.stages.tracking import tracked_run
from dertrust.platform.stages.workspace import MODELS, RESULTS, emptied, section, write_json
from dertrust.trust.network import TrustNetwork

logger = logging.getLogger(__name__)

EXPERIMENT = "trust-study"
NETWORK_FOLDER = MODELS / "trust"
OUT_FOLDER = RESULTS / "trust_study"


def run() -> None:
    settings = section("trust_study", StudySettings)
    study = run_study(TrustNetwork(NETWORK_FOLDER), settings)
    folder = emptied(OUT_FOLDER)

    headlines = {}
    for (model,), curve in study.noise.group_by("model", maintain_order=True):
        headlines[model] = _headline(study, model, curve)
        logger.info("%s: %.1f%% right at the most noise", model, 100 * curve["accuracy"][-1])
        about = f"The trust model `{model}` under noise. `noise.json` has its scores at each σ."
        with tracked_run(EXPERIMENT, model, settings, [NETWORK_FOLDER], description=about):
            mlflow.log_metrics(headlines[model])
            # A table, since MLflow would plot a series against training steps.
            mlflow.log_table(curve.to_dict(as_series=False), "noise.json")

    write_json(folder / "metrics.json", headlines)
    study.noise.write_csv(folder / "noise.csv")
    study.faults.write_csv(folder / "single_faults.csv")
    for score in SCORES:
        by_model = study.noise.pivot("model", index="sigma", values=score)
        by_model.write_csv(folder / f"{score}.csv")
    for name, figure in study_figures(study).items():
        figure.savefig(folder / f"{name}.png", dpi=110)
    about = "All the trust models side by side. `noise_curves.png` plots their scores against σ."
    with tracked_run(EXPERIMENT, "figures", settings, [NETWORK_FOLDER], description=about):
        mlflow.log_artifacts(str(folder))


def _headline(study: Study, model: str, curve: pl.DataFrame) -> dict[str, float]:
    caught = study.faults.filter(model=model).select(pl.mean("caught")).item()
    return {
        "accuracy_clean": curve["accuracy"][0],
        **{f"{score}_noisiest": curve[score][-1] for score in SCORES},
        "single_faults_caught": caught,
    }
