"""Write docker/.env, with new random secrets, and make the project folder.

Example:
  python3 docker/configure.py /srv/dertrust --gpu
"""

import argparse
import base64
import os
import secrets
import sys
from pathlib import Path

SECRETS = (
    "AIRFLOW_ADMIN_PASSWORD",
    "MLFLOW_ADMIN_PASSWORD",
    "MLFLOW_WORKER_PASSWORD",
    "POSTGRES_PASSWORD",
    "AIRFLOW_DATABASE_PASSWORD",
    "CELERY_DATABASE_PASSWORD",
    "MLFLOW_DATABASE_PASSWORD",
    "REDIS_PASSWORD",
    "AIRFLOW_JWT_SECRET",
    "AIRFLOW_SESSION_SECRET",
    "MLFLOW_SESSION_SECRET",
)
UID_INSTEAD_OF_ROOT = 50000

SETTINGS = """\
# The shared volume, and the user who owns it and runs the services.
DERTRUST_PROJECT_FOLDER='{project}'
DERTRUST_UID={uid}

# Who trains. gpu: the GPU worker, which then starts too. default: the CPU worker.
DERTRUST_GPU_QUEUE={queue}
COMPOSE_PROFILES=${{DERTRUST_GPU_QUEUE}}

# Sign in to Airflow and MLflow as admin, with the first two. Keep a copy of this file.
"""


def configure(project: Path, env_file: Path, gpu: bool) -> None:
    if env_file.exists():
        sys.exit(f"{env_file} already exists, and the databases need its secrets; edit it instead")
    if "'" in str(project):
        sys.exit(f"{project}: an env file cannot hold an apostrophe; give another folder")
    uid = _project_owner(project)
    text = SETTINGS.format(project=project, uid=uid, queue="gpu" if gpu else "default")
    # Hexadecimal needs no quoting in a URL, a shell or SQL.
    text += "".join(f"{name}={secrets.token_hex(32)}\n" for name in SECRETS)
    text += f"AIRFLOW_FERNET_KEY={base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()}\n"
    env_file.touch(mode=0o600, exist_ok=False)
    env_file.write_text(text, encoding="utf-8")


def _project_owner(project: Path) -> int:
    """Make the folder if it is missing, and give its owner, who is never root."""
    project.mkdir(parents=True, exist_ok=True)
    if project.stat().st_uid == 0:
        if any(project.iterdir()):
            sys.exit(f"{project} belongs to root, and no service runs as root; change its owner")
        os.chown(project, UID_INSTEAD_OF_ROOT, -1)
    return project.stat().st_uid


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path, help="a new folder, or one from `dertrust init`")
    parser.add_argument("--gpu", action="store_true", help="train on this host's NVIDIA GPU")
    parser.add_argument("--env-file", type=Path, default=Path(__file__).with_name(".env"))
    args = parser.parse_args()
    try:
        configure(args.project.resolve(), args.env_file, args.gpu)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    print(f"Wrote {args.env_file}. Next, in docker/: docker compose build && docker compose up -d")


if __name__ == "__main__":
    main()
