# The image of Airflow, MLflow and the workers. PyTorch's usual wheel brings its own CUDA libraries,
# so a GPU host needs only NVIDIA's driver and container toolkit.
FROM python:3.14-slim-bookworm AS build

RUN python -m venv /opt/venv
WORKDIR /source
COPY constraints.txt ./
# An index of PyTorch's CPU builds. Once one of those is installed, pip takes nothing of NVIDIA's.
ARG TORCH_INDEX=
RUN --mount=type=cache,target=/root/.cache/pip \
    test -z "$TORCH_INDEX" || /opt/venv/bin/pip install --constraint constraints.txt --no-deps \
    --index-url "$TORCH_INDEX" torch
COPY pyproject.toml README.md dvc.yaml params.yaml ./
COPY dags dags
COPY mlflow mlflow
COPY dertrust dertrust
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/venv/bin/pip install --constraint constraints.txt '.[production]'


FROM python:3.14-slim-bookworm

# curl is for the health checks, and git for the commit that each training records.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl git \
    && rm -r /var/lib/apt/lists/*
COPY --from=build /opt/venv /opt/venv

# The owner of the project folder on the host. A new volume takes its owner from these folders.
ARG UID=50000
RUN useradd --uid "$UID" --no-log-init --create-home dertrust \
    && install --directory --owner dertrust /project /artifacts

ENV PATH=/opt/venv/bin:$PATH
USER dertrust
WORKDIR /project
CMD ["dertrust", "--help"]
