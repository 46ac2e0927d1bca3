#!/bin/sh
# Gives the workers an MLflow account of their own, which manages only what it creates.
set -eu

# curl reads its options from standard input, so the passwords stay out of the list of processes.
users() {
  printf '%s\n' "user = admin:$MLFLOW_ADMIN_PASSWORD" "$2" |
    curl --config - --fail --silent --show-error "$MLFLOW_TRACKING_URI/api/2.0/mlflow/users/$1"
}

account=$(printf '{"username":"%s","password":"%s"}' \
  "$MLFLOW_TRACKING_USERNAME" "$MLFLOW_TRACKING_PASSWORD")
users "get?username=$MLFLOW_TRACKING_USERNAME" "" 2>/dev/null || users create "json = $account"
