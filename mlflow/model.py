"""The registered model: a `text` column in, the rows of `dertrust score` out.

MLflow stores this file with each version and runs it on loading, so nothing is pickled.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class Rows(pd.DataFrame):  # type: ignore[misc]  # pandas has no types
    """MLflow's server answers with `to_dict`, and would write an unknown as NaN: not JSON."""

    def to_dict(self, orient: str = "dict", **options: Any) -> Any:
        if orient == "records":
            return pl.from_pandas(self).to_dicts()
        return super().to_dict(orient, **options)


class TrustVerdicts(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        # Last on the path: an installed dertrust wins, so that the command line gives these rows.
        sys.path.append(context.artifacts["code"])
        # Registered versions outlive the package, so this is the only name of it that they use.
        from dertrust.platform.registry.serving import scorers_by_reader

        self._scorers = scorers_by_reader(Path(context.artifacts["bundle"]))

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        reader = (params or {}).get("reader", "auto")
        if reader not in self._scorers:
            raise MlflowException.invalid_parameter_value(f"reader is auto or slm, not {reader!r}")
        return Rows(self._scorers[reader](model_input))


set_model(TrustVerdicts())
