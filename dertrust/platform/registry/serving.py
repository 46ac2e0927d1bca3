"""A bundle as an MLflow model: logged from code, with a signature and no pickle."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import requires, version
from pathlib import Path

import mlflow
import pandas as pd
import polars as pl
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from packaging.requirements import Requirement

from dertrust.bundle import Bundle, open_bundle
from dertrust.core.records import ROW_SCHEMA
from dertrust.pipeline.scorer import Scorer
from dertrust.platform.project.layout import PACKAGE, Project
from dertrust.platform.registry.connection import DESCRIPTION

OPTIONAL_INPUTS = ("der_id", "der_type", "period_start", "period_end", "source")
EXAMPLE = '{"der_id": "PV-7", "EG": 120, "GAAG": 20, "FUG": 100, "FOH": 11, "SH": 2, "RUH": 11}'


def scorers_by_reader(folder: Path) -> dict[str, Callable[[pd.DataFrame], pd.DataFrame]]:
    """For mlflow/model.py. Every registered version calls this, so keep its name and place."""
    bundle = open_bundle(folder)
    scorers = Scorer(bundle, reader="auto"), Scorer(bundle, reader="slm")
    return {"auto": partial(_rows, scorers[0]), "slm": partial(_rows, scorers[1])}


def _rows(scorer: Scorer, documents: pd.DataFrame) -> pd.DataFrame:
    return scorer.score_documents(pl.from_pandas(documents)).to_pandas()


def log_bundle(bundle: Bundle, project: Project) -> str:
    """Log `bundle` to the open run, and give the model's URI."""
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch) / "code"
        unused = shutil.ignore_patterns("__pycache__", "shipped", "corpus", "template")
        shutil.copytree(PACKAGE, code / PACKAGE.name, ignore=unused)
        # MLflow names an artifact after its folder, and `Registry.fetch` looks for `bundle`.
        folder = shutil.copytree(bundle.folder, Path(scratch) / "bundle")
        logged = mlflow.pyfunc.log_model(
            name="dertrust",
            tags={DESCRIPTION: f"The bundle {bundle.version}: logs in, verdicts out."},
            python_model=str(project.entry_point),
            artifacts={"bundle": str(folder), "code": str(code)},
            signature=_signature(),
            input_example=pd.DataFrame({"text": [EXAMPLE]}),
            pip_requirements=_scoring_requirements(),
        )
    return str(logged.model_uri)


def serving_failures(uri: str, bundle: Bundle, texts: list[str]) -> list[str]:
    """Load the model at `uri` as a server does, and compare its rows with the bundle's own."""
    documents = pd.DataFrame({"text": texts})
    try:
        served = mlflow.pyfunc.load_model(uri).predict(documents, params={"reader": "slm"})
    except Exception as error:  # A damaged model can fail in any way, and each is a reason.
        return [f"it does not load and score as served: {error}"]
    direct = _rows(Scorer(bundle, reader="slm"), documents)
    if direct.empty or not pd.DataFrame(served).equals(direct):
        return ["as served, it does not give the rows of its bundle"]
    return []


def _signature() -> ModelSignature:
    optional = (ColSpec(DataType.string, name, required=False) for name in OPTIONAL_INPUTS)
    return ModelSignature(
        inputs=Schema([ColSpec(DataType.string, "text"), *optional]),
        outputs=Schema([ColSpec(_column_type(kind), name) for name, kind in ROW_SCHEMA.items()]),
        params=ParamSchema([ParamSpec("reader", DataType.string, "auto")]),
    )


def _column_type(kind: pl.DataType) -> DataType:
    if kind.is_numeric():
        return DataType.long if kind.is_integer() else DataType.double
    return DataType.boolean if kind == pl.Boolean else DataType.string


def _scoring_requirements() -> list[str]:
    """The plain install's libraries, as installed. dertrust itself travels inside the model."""
    needed = [Requirement(line) for line in requires("dertrust") or ()]
    names = ["mlflow", *(need.name for need in needed if need.marker is None)]
    return [f"{name}=={version(name)}" for name in names]
