from pathlib import Path

import pytest

from dertrust.platform.stages.__main__ import main
from dertrust.platform.stages.generate_units import UnitSettings
from dertrust.platform.stages.prepare import load_params
from dertrust.platform.stages.workspace import section

PARAMS = (Path(__file__).parents[2] / "params.yaml").read_text()


@pytest.fixture
def edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(old, new):
        assert old in PARAMS
        Path("params.yaml").write_text(PARAMS.replace(old, new, 1))

    return write


def test_one_setting_chooses_the_profile(edit):
    edit("profile: quick", "profile: paper")
    assert section("units", UnitSettings) == load_params().paper.units != load_params().quick.units


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  units:", "  unit:", "quick: unknown key 'unit'; did you mean 'units'?"),
        ("    fleet: {train", "    fleet: {trian", "did you mean 'train'?"),
        ("profile: quick", "profile: fast", "profile: Input should be 'quick', 'cpu' or 'paper'"),
        ("profile: quick", "profile: [quick", "not valid YAML"),
    ],
)
def test_a_stage_refuses_a_mistake_in_params(edit, old, new, message, capsys):
    edit(old, new)
    assert main("generate_units") == 1
    assert message in capsys.readouterr().err
