#!/bin/sh
# Runs before Airflow at every start. Each step leaves alone what is already there.
set -eu

# A mistyped setting stops the start here. Airflow would run on without the DAG that reads it.
python -P -m dertrust.platform.project.dag_settings
test -e "$DERTRUST_PROJECT/dvc.yaml" || dertrust init "$DERTRUST_PROJECT"
airflow db migrate
# Given at the prompt and its repetition, the password stays out of the list of processes.
printf '%s\n' "$AIRFLOW_ADMIN_PASSWORD" "$AIRFLOW_ADMIN_PASSWORD" |
  airflow users create --username admin --role Admin \
    --firstname Airflow --lastname Administrator --email admin@example.invalid
