#!/bin/sh
# Gives the workers an MLflow account of their own, which manages only what it creates.
set -eu

admin="admin:$MLFLOW_ADMIN_PASSWORD"
worker="$MLFLOW_TRACKING_USERNAME:$MLFLOW_TRACKING_PASSWORD"

# call ACCOUNT PATH [JSON]. Through standard input, no password shows in the list of processes.
call() {
  printf '%s\n' "user = $1" "${3:+json = $3}" |
    curl --config - --fail --silent --show-error "$MLFLOW_TRACKING_URI/api/2.0/mlflow/$2"
}

# Asking as the worker first means that a later start does not need the first password of `admin`.
call "$worker" users/current 2>/dev/null || call "$admin" users/create \
  "{\"username\":\"$MLFLOW_TRACKING_USERNAME\",\"password\":\"$MLFLOW_TRACKING_PASSWORD\"}"

# Until the model exists, the server refuses a worker's question about its champion with 403.
call "$worker" "registered-models/get?name=dertrust" 2>/dev/null ||
  call "$worker" registered-models/create '{"name":"dertrust"}'
