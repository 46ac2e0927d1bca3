"""dvc.yaml must name the code and the settings that can change each stage."""

import re
from pathlib import Path

import grimp
import pytest
import yaml

ROOT = Path(__file__).parents[2]
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]

# These place, log and word things. None decides what a stage computes.
PLUMBING = (
    "dertrust.errors",
    "dertrust.settings",
    "dertrust.platform.project",
    "dertrust.platform.registry.connection",
    "dertrust.platform.registry.resolve",
    "dertrust.platform.stages.workspace",
    "dertrust.platform.stages.tracking",
    "dertrust.learning.result",
)


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("dertrust", exclude_type_checking_imports=True, cache_dir=None)


def code_of(stage, imports):
    module = "dertrust.platform.stages." + stage["cmd"].split()[3]
    modules = {module, *imports.find_upstream_modules(module)}
    files = {name.replace(".", "/") + ".py" for name in modules if not name.startswith(PLUMBING)}
    files = {file for file in files if (ROOT / file).exists()}
    if "dertrust/synthetic/templates.py" in files:
        files.add("dertrust/synthetic/corpus")
    return files


def covers(dependency, file):
    return Path(file).is_relative_to(dependency)


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_all_the_code_that_it_imports(name, imports):
    listed = STAGES[name]["deps"]
    unlisted = {f for f in code_of(STAGES[name], imports) if not any(covers(d, f) for d in listed)}
    assert not unlisted, f"add these to the deps of {name} in dvc.yaml: {sorted(unlisted)}"


@pytest.mark.parametrize("name", STAGES)
def test_the_code_that_a_stage_lists_exists(name):
    code = [dep for dep in STAGES[name]["deps"] if dep.startswith(("dertrust/", "mlflow/"))]
    assert code
    assert [dep for dep in code if not (ROOT / dep).exists()] == []


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_each_section_that_it_reads(name):
    path = STAGES[name]["cmd"].split()[3].replace(".", "/")
    module = ROOT / "dertrust" / "platform" / "stages" / f"{path}.py"
    read = set(re.findall(r'\bsection\("(\w+)"', module.read_text()))
    listed = {
        key.removeprefix("${profile}.").split(".")[0] for key in STAGES[name].get("params", ())
    }
    assert read <= listed
