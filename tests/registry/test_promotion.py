import json

import mlflow
import pandas as pd
import pytest

from dertrust.bundle import open_bundle, write_bundle
from dertrust.cli.main import main
from dertrust.errors import DertrustError
from dertrust.platform.registry.client import Registry
from dertrust.platform.registry.gate import measure
from dertrust.platform.registry.promotion import ensure_champion
from dertrust.platform.registry.resolve import resolve_model
from dertrust.platform.registry.serving import EXAMPLE


def decisions(project):
    return [version.tags["decision"] for version in Registry(project).versions()]


def test_a_sound_challenger_is_promoted_once_and_can_be_rolled_back(
    project, put_forward, bundle_with, capsys
):
    challenger = bundle_with(theta=0.7001)
    decision = put_forward(challenger)
    assert (decision.version, decision.outcome) == (2, "promoted")
    assert decision.reasons == [
        "it has α = 10.0 and θ = 0.7001, and the champion α = 10.0 and θ = 0.7"
    ]
    stored = Registry(project).champion().tags
    assert json.loads(stored["figures"])["paper/wind_json/fields_right"] == 1.0
    assert json.loads(stored["champion_figures"]).keys() == json.loads(stored["figures"]).keys()
    assert resolve_model().version == challenger.version
    assert put_forward(challenger).outcome == "already the champion"

    assert main(["rollback"]) == 0
    assert resolve_model().version == open_bundle().version
    assert put_forward(challenger).outcome == "was rolled back, and stays so"
    assert decisions(project) == ["promoted", "rolled back"]

    assert main(["rollback"]) == 2
    assert "none came before it" in capsys.readouterr().err
    assert main(["rollback", "--to", "2"]) == 0
    assert resolve_model().version == challenger.version


def test_the_descriptions_and_aliases_tell_a_promotion_and_its_rollback(
    project, put_forward, bundle_with
):
    def state():
        model = mlflow.MlflowClient().get_registered_model("dertrust")
        assert "`@champion` scores" in model.description
        aliases = {alias: int(number) for alias, number in model.aliases.items()}
        return *(version.description for version in Registry(project).versions()), aliases

    put_forward(bundle_with(theta=0.7001))
    old, new, aliases = state()
    assert old.startswith("Replaced by version 2.")
    assert new.startswith("Promoted: it replaces version 1.")
    assert new.count(": passed") == 5
    assert "|paper/wind_json|fields_wrong|0.0000|0.0000|0.0005|" in new.replace("\N{EM SPACE}", "")
    assert aliases == {"champion": 2, "challenger": 2}

    assert main(["rollback"]) == 0
    restored, withdrawn, aliases = state()
    assert restored.startswith("Restored by a rollback from version 2.")
    assert withdrawn.startswith("Rolled back: version 1 is the champion again.")
    assert withdrawn.endswith(new)
    assert aliases == {"champion": 1, "rolled-back": 2}

    registry = Registry(project)
    registry.describe(registry.champion(), "A long one.\n" + "a line\n" * 1000)
    assert 4900 < len(registry.champion().description) <= 5000


def test_an_equal_challenger_is_promoted_only_to_undo_a_correction(
    project, put_forward, bundle_with
):
    put_forward(first := bundle_with(0.71, indent=1, corrections=["a", "b"]))
    equal = put_forward(bundle_with(0.71, indent=2, corrections=["a", "b", "c"]))
    assert equal.reasons == ["it gains nothing on the champion beyond noise"]
    assert resolve_model().version == first.version

    assert put_forward(bundle_with(0.71, indent=3, corrections=["a"])).outcome == "promoted"
    assert put_forward(first).outcome == "rejected"
    assert main(["rollback"]) == 0
    assert resolve_model().version == first.version


def test_a_new_entry_point_keeps_the_champion_and_the_way_back(project, put_forward, bundle_with):
    def served_model():
        champion = mlflow.pyfunc.load_model("models:/dertrust@champion")
        return champion.predict(pd.DataFrame({"text": [EXAMPLE]}))["model"].item()

    put_forward(challenger := bundle_with(theta=0.7001))
    code = project.entry_point.read_text()
    project.entry_point.write_text(code.replace("(model_input))", "(model_input).head(0))"))
    with pytest.raises(DertrustError, match="does not give the rows"):
        ensure_champion(project)
    assert int(Registry(project).champion().version) == 2

    project.entry_point.write_text(code + "# Upgraded.\n")
    assert [int(ensure_champion(project).version) for _ in range(2)] == [3, 3]
    assert served_model() == challenger.version
    assert main(["rollback", "--to", "2"]) == 2
    assert main(["rollback"]) == 0
    assert (int(Registry(project).champion().version), served_model()) == (4, open_bundle().version)
    assert put_forward(challenger).outcome == "was rolled back, and stays so"


def test_a_network_that_trusts_faulty_units_is_turned_away(project, put_forward, bundle_with):
    decision = put_forward(bundle_with(theta=0.001))
    reasons = "\n".join(decision.reasons)
    assert "trust network: trusts a unit with" in reasons
    assert "beyond the limit" in reasons
    assert "against the champion's" in reasons
    assert decisions(project) == ["promoted", "rejected"]
    champion, challenger = Registry(project).versions()
    assert challenger.description.startswith("Rejected: version 1 stays the champion.")
    assert f"behaves: **failed**\n  - {decision.reasons[0]}" in challenger.description
    old, new = (mlflow.get_run(version.run_id).data.metrics for version in (champion, challenger))
    figure = "paper/wind_json/verdicts_right"
    assert new[figure] < new[f"versus/{figure}"] == old[figure]
    assert resolve_model().version == open_bundle().version
    assert resolve_model("models:/dertrust@challenger").version == decision.bundle
    assert main(["rollback", "--to", "2"]) == 2


def test_a_reader_that_does_not_load_is_turned_away(project, put_forward, bundle_with, slices):
    sound = bundle_with(theta=0.7001)
    scores = measure(sound, slices)
    for network in sound.reader_folder.glob("*.onnx"):
        network.write_bytes(network.read_bytes()[:1000])
    damaged = write_bundle(sound.folder, sound.reader_folder, sound.trust_folder, {})
    (reason,) = put_forward(damaged, scores).reasons
    assert reason.startswith("it does not load and score as served")
    assert resolve_model().version == open_bundle().version


@pytest.mark.parametrize("arguments", [[], ["--to", "7"]])
def test_rollback_with_no_champion_is_a_wrong_call(project, arguments, capsys):
    assert main(["rollback", *arguments]) == 2
    assert "no champion yet" in capsys.readouterr().err
