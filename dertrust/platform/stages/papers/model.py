"""A regressor of the papers as an MLflow model: a `text` column in, the five metrics out.

It is for comparison, and gives no verdict. MLflow stores this file and runs it on loading.
"""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from dertrust.core.metrics import METRIC_NAMES
from dertrust.errors import RefusedError
from dertrust.papers.regressor import Regressor


class PaperRegressor(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._regressor = Regressor.load(Path(context.artifacts["regressor"]))

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        try:
            metrics = self._regressor.predict(model_input["text"].fillna("").tolist())
        except RefusedError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return pd.DataFrame(metrics, model_input.index, list(METRIC_NAMES))


set_model(PaperRegressor())
