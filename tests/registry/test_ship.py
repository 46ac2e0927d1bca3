import shutil
from pathlib import Path

import pytest

from dertrust.bundle import open_bundle
from dertrust.errors import DertrustError
from dertrust.platform.stages import ship


def test_only_a_measured_gain_replaces_the_shipped_bundle(bundle_with, slices, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "params.yaml", ".")
    sound, credulous = bundle_with(theta=0.7001), bundle_with(theta=0.001)
    shipped = shutil.copytree(credulous.folder, Path("shipped"))
    monkeypatch.setattr(ship, "SHIPPED_BUNDLE", shipped)
    monkeypatch.setattr(ship, "held_out_slices", lambda: slices)

    ship.run(str(sound.folder))
    assert open_bundle(shipped).version == sound.version
    with pytest.raises(DertrustError, match="gains nothing"):
        ship.run(str(sound.folder))
    with pytest.raises(DertrustError, match="worse than the shipped bundle"):
        ship.run(str(credulous.folder))
    assert open_bundle(shipped).version == sound.version
