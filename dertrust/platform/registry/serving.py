"""A bundle as an MLflow model: logged from code, with a signature and no pickle."""

import shutil
import tempfile
from importlib.metadata import requires, version
from pathlib import Path

import mlflow
import pandas as pd
import polars as pl
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from packaging.requirements import Requirement

from dertrust.bundle import Bundle
from dertrust.core.records import ROW_SCHEMA
from dertrust.pipeline.scorer import Scorer
from dertrust.platform.project.layout import PACKAGE, Project

OPTIONAL_INPUTS = ("der_id", "der_type", "period_start", "period_end", "source")
EXAMPLE = '{"der_id": "PV-7", "EG": 120, "GAAG": 20, "FUG": 100, "FOH": 11, "SH": 2, "RUH": 11}'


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
            python_model=str(project.root / "mlflow" / "model.py"),
            artifacts={"bundle": str(folder), "code": str(code)},
            signature=_signature(),
            input_example=pd.DataFrame({"text": [EXAMPLE]}),
            pip_requirements=_scoring_requirements(),
        )
    return str(logged.model_uri)


def serving_failures(uri: str, bundle: Bundle, texts: pl.DataFrame) -> list[str]:
    """Load the model at `uri` as a server does, and compare its rows with the bundle's own."""
    served = mlflow.pyfunc.load_model(uri).predict(texts.to_pandas(), params={"reader": "slm"})
    direct = Scorer(bundle, reader="slm").score_documents(texts).to_pandas()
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
