"""Makes a new project from the installed package."""

import shutil
import subprocess
from pathlib import Path

from dertrust.errors import UsageError
from dertrust.platform.project.layout import PACKAGE, Project
from dertrust.platform.project.versioning import dvc, make_ready, track_corrections, under_git

PROJECT_FILES = ("dags", "mlflow", "dvc.yaml", "params.yaml")
IGNORED_BY_GIT = "/workspace/\n/dertrust\n/corrections\n/dvc_plots/\n__pycache__/\n"
# An environment in the project holds the template of dvc.yaml, which is not a second pipeline.
IGNORED_BY_DVC = "__pycache__/\n.venv/\nsite-packages/\n"


def create_project(folder: Path) -> Project:
    """Copy the DAGs and settings into `folder`, and start its git and DVC repositories."""
    project = Project(folder.resolve())
    if project.root.is_file():
        raise UsageError(f"{folder} is a file; give a folder")
    taken = [n for n in (*PROJECT_FILES, ".dvc", "dertrust") if (project.root / n).exists()]
    if taken:
        raise UsageError(f"{folder} already has {', '.join(taken)}; give a folder without them")
    project.default_drop.mkdir(parents=True, exist_ok=True)
    _copy_project_files(project.root)
    for name, patterns in ((".gitignore", IGNORED_BY_GIT), (".dvcignore", IGNORED_BY_DVC)):
        with (project.root / name).open("a", encoding="utf-8") as file:
            file.write(f"\n{patterns}" if file.tell() else patterns)
    _start_repositories(project)
    make_ready(project)
    track_corrections(project)
    return project


def _copy_project_files(root: Path) -> None:
    # A wheel carries them inside the package. A checkout has them beside it.
    packed = PACKAGE / "platform" / "project" / "template"
    source = packed if packed.is_dir() else PACKAGE.parent
    for name in PROJECT_FILES:
        if (source / name).is_dir():
            shutil.copytree(
                source / name, root / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copyfile(source / name, root / name)


def _start_repositories(project: Project) -> None:
    if not under_git(project.root) and shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=project.root, check=True)
    if (project.root / ".git").exists():
        dvc(project, "init")
    else:
        dvc(project, "init", "--subdir" if under_git(project.root) else "--no-scm")
    dvc(project, "config", "core.analytics", "false")
    dvc(project, "config", "core.check_update", "false")
    # An absolute path, so that a clone elsewhere on this machine finds the remote.
    dvc(project, "remote", "add", "--default", "local", str(project.workspace / "remote"))
