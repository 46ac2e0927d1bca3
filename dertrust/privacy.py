"""Keeps the libraries that dertrust uses from reporting usage to their makers."""

import os

NO_USAGE_REPORTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DVC_NO_ANALYTICS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "GX_ANALYTICS_ENABLED": "false",
}


def switch_off_usage_reports() -> None:
    """Set each library's switch. They are read on import, so this runs first."""
    for name, value in NO_USAGE_REPORTS.items():
        os.environ.setdefault(name, value)
