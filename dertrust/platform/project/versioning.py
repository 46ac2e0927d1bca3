"""A project's DVC repository: the code that its stages depend on, and its corrections."""

import os
import subprocess
from hashlib import sha256
from pathlib import Path

import yaml

from dertrust.errors import DertrustError, UsageError
from dertrust.platform.project.environment import task_environment
from dertrust.platform.project.layout import PACKAGE, Project


def dvc(project: Project, *arguments: str) -> None:
    done = subprocess.run(
        ["dvc", "--wait-for-lock", *arguments],
        cwd=project.root,
        env=dict(os.environ) | task_environment(project),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise DertrustError(f"dvc {' '.join(arguments)} failed: {done.stderr.strip()}")


def under_git(folder: Path) -> bool:
    return any((place / ".git").exists() for place in (folder, *folder.parents))


def make_ready(project: Project) -> None:
    """Put in place what a clone or a copy of a project lacks."""
    if not under_git(project.root):
        dvc(project, "config", "--local", "core.no_scm", "true")
    # dvc.yaml names files under dertrust/. Outside a checkout, that is a link to the installation,
    # so that an upgrade reruns just the stages whose code it changes.
    code = project.root / "dertrust"
    if code.is_symlink() and code.resolve() != PACKAGE:
        code.unlink()
    if not code.exists():
        code.symlink_to(PACKAGE, target_is_directory=True)


def corrections_changed(project: Project) -> bool:
    """Whether they have changed since this was last asked, or since they were last tracked.

    It is asked while stages run, and so must not use DVC. `dvc add` fails on a folder that a stage
    is reading, and from another container it takes that stage for dead and removes its lock.
    """
    now = "".join(
        f"{sha256(path.read_bytes()).hexdigest()}  {path.name}\n"
        for path in sorted(project.corrections.glob("[!.]*.json"))
    ).encode(errors="replace")
    seen = project.workspace / "corrections-seen.txt"
    if now == (seen.read_bytes() if seen.exists() else b""):
        return False
    project.workspace.mkdir(exist_ok=True)
    seen.write_bytes(now)
    return True


def track_corrections(project: Project) -> None:
    """Record the corrections folder in DVC. No stage may be running."""
    pointer = project.corrections.with_suffix(".dvc")
    if _recorded(pointer).get("nfiles") and not project.corrections.exists():
        raise UsageError(
            f"{project.corrections} is missing; restore it with `dvc pull {pointer.name}`, "
            "or make it an empty folder to train without the corrections"
        )
    project.corrections.mkdir(exist_ok=True)
    corrections_changed(project)  # The training that follows takes these, so they need no other.
    dvc(project, "add", "--no-relink", project.corrections.name)


def _recorded(pointer: Path) -> dict[str, object]:
    return dict(yaml.safe_load(pointer.read_bytes())["outs"][0]) if pointer.exists() else {}
