"""docker/compose.yaml as Compose itself resolves it, which needs no container engine."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCKER = ROOT / "docker"


def missing(what):
    """A developer may lack a program. Continuous integration must never pass without it."""
    reason = f"{what} is not installed; .ci/run shows how to install it"
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def configure(project, env_file, *options):
    command = [sys.executable, DOCKER / "configure.py", project, "--env-file", env_file, *options]
    return subprocess.run(command, capture_output=True, text=True)


def compose_config(env_file, *options, **settings):
    """Of the caller's variables, Compose sees none that could point at a real deployment."""
    files = ["--file", DOCKER / "compose.yaml", "--env-file", env_file]
    return subprocess.run(
        [*_compose(), *files, *options, "config", "--format", "json"],
        env={"PATH": os.environ["PATH"], "HOME": str(Path.home()), **settings},
        capture_output=True,
        text=True,
    )


def services(env_file, *options, **settings):
    done = compose_config(env_file, *options, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    # Compose writes a dollar sign that is meant for the container as two.
    return json.loads(done.stdout.replace("$$", "$"))["services"]


@cache
def _compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            usage = subprocess.run([*command, "config", "--help"], capture_output=True, text=True)
            if "--no-normalize" in usage.stdout:
                return command
    return missing("Docker Compose 2 or newer")
