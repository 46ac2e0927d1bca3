#!/bin/sh
# Runs before Airflow at every start. Each step leaves alone what is already there.
set -eu

test -e "$DERTRUST_PROJECT/dvc.yaml" || dertrust init "$DERTRUST_PROJECT"
airflow db migrate
# Given at the prompt and its repetition, the password stays out of the list of processes.
printf '%s\n' "$AIRFLOW_ADMIN_PASSWORD" "$AIRFLOW_ADMIN_PASSWORD" |
  airflow users create --username admin --role Admin \
    --firstname Airflow --lastname Administrator --email admin@example.invalid
