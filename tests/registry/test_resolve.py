import shutil
import socket
import subprocess
import sys

import pytest

from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.errors import UsageError
from dertrust.platform.registry.promotion import ensure_champion
from dertrust.platform.registry.resolve import resolve_model


def test_outside_a_project_the_shipped_bundle_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert resolve_model().folder == SHIPPED_BUNDLE
    with pytest.raises(UsageError, match="set MLFLOW_TRACKING_URI"):
        resolve_model("models:/dertrust@champion")
    with pytest.raises(UsageError, match="no such model"):
        resolve_model("nowhere")
    assert list(tmp_path.iterdir()) == []


def test_a_project_with_no_champion_uses_the_shipped_bundle(project):
    assert resolve_model().folder == SHIPPED_BUNDLE
    with pytest.raises(UsageError, match="models:/dertrust/9 cannot be fetched"):
        resolve_model("models:/dertrust/9")


def test_the_cached_champion_needs_no_mlflow_and_survives_damage_and_an_outage(
    project, monkeypatch, caplog
):
    ensure_champion(project)
    champion = resolve_model()
    assert champion.folder.parent == project.bundle_cache

    script = (
        "import sys; from dertrust.platform.registry.resolve import resolve_model;"
        "print(resolve_model().folder, 'mlflow' in sys.modules)"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert shown.strip() == f"{champion.folder} False"

    shutil.rmtree(champion.trust_folder)
    assert resolve_model() == champion

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        assert resolve_model() == champion
    assert "last known champion" in caplog.text
