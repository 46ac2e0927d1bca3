"""DVC stages, the MLflow registry, and running Airflow."""
