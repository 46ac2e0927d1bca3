"""Makes a new project from the installed package, and keeps its copied files in step with it."""

import re
import shlex
import shutil
import subprocess
import time
from hashlib import sha256
from pathlib import Path

from dertrust.errors import UsageError
from dertrust.platform.project.layout import PACKAGE, Project
from dertrust.platform.project.versioning import dvc, make_ready, track_corrections, under_git

PROJECT_FILES = ("dags", "mlflow", "dvc.yaml", "params.yaml")
IGNORED_BY_GIT = "/workspace/\n/dertrust\n/corrections\n/dvc_plots/\n__pycache__/\n"
# An environment in the project holds the template of dvc.yaml, which is not a second pipeline.
IGNORED_BY_DVC = "__pycache__/\n.venv/\nsite-packages/\n"

# A wheel carries the project's files inside the package. A checkout has them beside it.
_PACKED = PACKAGE / "platform" / "project" / "template"
_TEMPLATE = _PACKED if _PACKED.is_dir() else PACKAGE.parent
# The files that name the package's code, and the start of their SHA-256 in each earlier release.
# Whoever first changes one after a release adds that release's digest.
_RELEASED = {
    "dags/scoring.py": ("7648fa851ca72518",),
    "dags/training.py": ("97ca4ca906416c41",),
    "dvc.yaml": ("02628d62fb36319e",),
    "mlflow/model.py": ("9d85c91b30a358dc",),
}
# In an import, after `python -m`, or among a stage's `deps`.
_NAMED_CODE = re.compile(r"(?:from|import|-m|-) (dertrust(?:[./]\w+)+)")


def create_project(folder: Path) -> Project:
    """Copy the DAGs and settings into `folder`, and start its git and DVC repositories."""
    project = Project(folder.resolve())
    if project.root.is_file():
        raise UsageError(f"{folder} is a file; give a folder")
    taken = [n for n in (*PROJECT_FILES, ".dvc", "dertrust") if (project.root / n).exists()]
    if taken:
        raise UsageError(
            f"{folder} already has {', '.join(taken)}; give a folder without them, or --upgrade"
        )
    project.default_drop.mkdir(parents=True, exist_ok=True)
    _copy_project_files(project.root)
    for name, patterns in ((".gitignore", IGNORED_BY_GIT), (".dvcignore", IGNORED_BY_DVC)):
        with (project.root / name).open("a", encoding="utf-8") as file:
            file.write(f"\n{patterns}" if file.tell() else patterns)
    _start_repositories(project)
    make_ready(project)
    track_corrections(project)
    return project


def upgrade_project(project: Project, edited_too: bool = False) -> list[str]:
    """Replace the project's copies of an earlier release's files, and give a line about each.

    An edited file stays if it still fits the package, and is an error if it does not. With
    `edited_too`, it is replaced and a backup is kept.
    """
    code = project.root / "dertrust"
    if code.is_dir() and not code.is_symlink():  # In a checkout, git brings the files.
        return []
    copies = {n: (project.root / n).read_bytes() for n in _RELEASED if (project.root / n).exists()}
    differing = [n for n, copy in copies.items() if copy != (_TEMPLATE / n).read_bytes()]
    edited = [n for n in differing if sha256(copies[n]).hexdigest()[:16] not in _RELEASED[n]]
    for name in () if edited_too else edited:
        if gone := _missing_code(copies[name]):
            raise UsageError(
                f"{name} was edited, and names {gone}, which this dertrust does not have; run "
                f"`dertrust init --upgrade {shlex.quote(str(project.root))}`, "
                "which keeps a backup, and make your edits again"
            )
    backups, lines = project.workspace / "backups" / time.strftime("%Y-%m-%dT%H%M%S"), []
    for name in (name for name in differing if edited_too or name not in edited):
        lines.append(f"Replaced {name} with this release's.")
        if name in edited:
            (backups / name).parent.mkdir(parents=True, exist_ok=True)
            (backups / name).write_bytes(copies[name])
            lines[-1] += f" Your edited copy is now {backups / name}."
        shutil.copyfile(_TEMPLATE / name, project.root / name)
    return lines


def _missing_code(content: bytes) -> str | None:
    """The first module or file of the package that `content` names and that is not there."""
    for name in _NAMED_CODE.findall(content.decode(errors="replace")):
        path = name if "/" in name else name.replace(".", "/")
        forms = (path,) if "/" in name else (f"{path}.py", f"{path}/__init__.py")
        if not any((PACKAGE.parent / form).exists() for form in forms):
            return str(name)
    return None


def _copy_project_files(root: Path) -> None:
    for name in PROJECT_FILES:
        if (_TEMPLATE / name).is_dir():
            unused = shutil.ignore_patterns("__pycache__")
            shutil.copytree(_TEMPLATE / name, root / name, ignore=unused)
        else:
            shutil.copyfile(_TEMPLATE / name, root / name)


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
