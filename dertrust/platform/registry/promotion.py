"""How the champion changes. The alias moves last, so a failure leaves it as it was."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from typing import Any

import mlflow
import polars as pl
from mlflow.entities.model_registry import ModelVersion

from dertrust.bundle import Bundle, open_bundle
from dertrust.core.tuning import Tuning
from dertrust.errors import DertrustError, UsageError
from dertrust.platform.project.layout import Project
from dertrust.platform.registry import client
from dertrust.platform.registry.client import Registry, uri_of
from dertrust.platform.registry.connection import DESCRIPTION, describe_model, use_experiment
from dertrust.platform.registry.descriptions import Decision, decision_text
from dertrust.platform.registry.gate import (
    FIGURES,
    BySet,
    Figures,
    GateSettings,
    Slices,
    below_floors,
    compare,
    figures_of,
    flat,
    measure,
)
from dertrust.platform.registry.parts import part_tags, undone_by, undone_parts, with_tuning
from dertrust.platform.registry.serving import EXAMPLE, log_bundle, serving_failures
from dertrust.trust.behaviour import failed_checks
from dertrust.trust.network import TrustNetwork

EXPERIMENT = "registration"
SERVED_PER_SLICE = 5


def ensure_champion(project: Project) -> ModelVersion:
    """The champion, in a version that can be served. An empty registry gets the shipped bundle."""
    registry = Registry(project)
    champion = registry.champion()
    bundle = registry.bundle_of(champion, project.bundle_cache) if champion else open_bundle()
    version = _registered(bundle, registry, project)
    if champion is None:
        registry.describe(version, "The bundle shipped with dertrust.")
        registry.tag(version, {client.DECISION: client.PROMOTED})
    if champion is None or int(version.version) != int(champion.version):
        registry.point(client.CHAMPION, version)
    describe_model(client.MODEL_NAME, client.MODEL_DESCRIPTION)
    return version


def _registered(bundle: Bundle, registry: Registry, project: Project) -> ModelVersion:
    """The version that holds `bundle` with today's entry point, registered now if there is none.

    A version keeps the entry point that it was logged with, which an upgrade can leave unable to
    run. Then a new version takes over its bundle and its tags.
    """
    entry_point = hashlib.sha256(project.entry_point.read_bytes()).hexdigest()[:12]
    known = registry.version_of(bundle)
    if known and known.tags.get(client.ENTRY_POINT) == entry_point:
        return known
    use_experiment(project, EXPERIMENT)
    purpose = f"Registers the bundle {bundle.version}, with no decision of the gate."
    run_tags = {DESCRIPTION: purpose, client.BUNDLE: bundle.version, "device": "cpu"}
    own_run = partial(mlflow.start_run, run_name=bundle.version, tags=run_tags)
    with nullcontext() if mlflow.active_run() else own_run():
        uri = log_bundle(bundle, project)
    if known and (failures := serving_failures(uri, bundle, [EXAMPLE])):
        raise DertrustError(f"version {known.version} with {project.entry_point}: {failures[0]}")
    tags = {client.BUNDLE: bundle.version, client.ENTRY_POINT: entry_point, **part_tags(bundle)}
    version = mlflow.register_model(
        uri, client.MODEL_NAME, tags=known.tags | tags if known else tags
    )
    if known:
        registry.describe(version, f"Version {known.version}, with a newer mlflow/model.py.")
        registry.describe(known, f"Registered again as version {version.version}.")
    return version


def challenge(
    project: Project,
    champion: ModelVersion,
    bundle: Bundle,
    scores: pl.DataFrame,
    slices: Slices,
    gate: GateSettings,
) -> Decision:
    """Register `bundle`, which got `scores` on `slices`, and promote it if it passes the gate.

    This logs to the open run. A bundle is registered once, however often it is put forward.
    It keeps what the champion has fitted to the fleet, which `challenge_tuning` alone changes.
    """
    registry = Registry(project)
    holder = registry.bundle_of(champion, project.bundle_cache)
    tuning, origin = Tuning.load(holder.fleet_folder), holder.provenance.get("fleet")
    bundle = with_tuning(bundle, tuning, origin, project)
    known = registry.version_of(bundle)
    if known and int(known.version) == int(champion.version):
        return Decision(int(known.version), bundle.version, "already the champion")
    if undone := undone_by(registry, client.MODELS, bundle):
        return _stays_rolled_back(undone)

    version = _registered(bundle, registry, project)
    registry.point(client.CHALLENGER, version)
    held = measure(holder, slices)
    same_policy = _policy(bundle) == _policy(holder)
    # Another α or θ is meant to move verdicts, so only the floors and the tolerance limit that.
    judged = [figure for figure in FIGURES if same_policy or figure != "verdicts_right"]
    comparison = compare(scores, held, gate.tolerance, judged)
    # What the operators have decided needs no gain to take effect.
    grounds = [*comparison.gains, *_withdrawn_corrections(bundle, holder)]
    if not same_policy:
        grounds.append(f"it has {_policy(bundle)}, and the champion {_policy(holder)}")
    texts = [text for part in slices.values() for text in part["text"].head(SERVED_PER_SLICE)]
    behaviour = failed_checks(TrustNetwork(bundle.trust_folder))
    no_gain = [] if grounds else ["it gains nothing on the champion beyond noise"]
    checks = {
        "It gives the same rows when served": serving_failures(uri_of(version), bundle, texts),
        "Its trust network behaves": [f"trust network: {check}" for check in behaviour],
        "Every slice is within the floors": list(below_floors(scores, gate.floors)),
        "It loses nothing beyond noise or tolerance": comparison.losses,
        "It gains something, or carries out a decision": no_gain,
    }
    figures = figures_of(scores), figures_of(held)
    return _decided(registry, version, champion, grounds, checks, figures, gate.tolerance)


def challenge_tuning(
    project: Project,
    champion: ModelVersion,
    tuning: Tuning,
    origin: Mapping[str, Any],
    gains: list[str],
    objections: list[str],
    figures: tuple[Figures, Figures],
) -> Decision:
    """Register the champion's models with another `tuning`, on which a backtest has reported.

    The two parts are judged apart, so that neither holds the other back or rides on its gain.
    """
    registry = Registry(project)
    holder = registry.bundle_of(champion, project.bundle_cache)
    bundle = with_tuning(holder, tuning, origin, project)
    if undone := undone_by(registry, client.TUNING, bundle):
        return _stays_rolled_back(undone)
    version = _registered(bundle, registry, project)
    registry.point(client.CHALLENGER, version)
    checks = {
        "It gives the same rows when served": serving_failures(uri_of(version), bundle, [EXAMPLE]),
        f"With {tuning}, its backtest gains and keeps the limits": objections,
    }
    return _decided(registry, version, champion, gains, checks, figures, None)


def _stays_rolled_back(version: ModelVersion) -> Decision:
    bundle = version.tags[client.BUNDLE]
    return Decision(int(version.version), bundle, "was rolled back, and stays so")


def _decided(
    registry: Registry,
    version: ModelVersion,
    champion: ModelVersion,
    grounds: list[str],
    checks: dict[str, list[str]],
    figures: tuple[Figures, Figures],
    tolerance: BySet | None,
) -> Decision:
    objections = [objection for found in checks.values() for objection in found]
    outcome, reasons = (client.REJECTED, objections) if objections else (client.PROMOTED, grounds)
    decision = Decision(
        int(version.version),
        version.tags[client.BUNDLE],
        outcome,
        reasons,
        *figures,
        int(champion.version),
        checks,
    )
    _record(decision, tolerance, registry, version)
    # Under the same names and from the same test data, so that the two versions can be compared.
    registry.log_figures(champion, flat(decision.champion_figures))
    if not objections:
        registry.describe(champion, f"Replaced by version {version.version}.")
        registry.tag(version, {client.REPLACED: str(champion.version)})
        registry.point(client.CHAMPION, version)
    return decision


def _policy(bundle: Bundle) -> str:
    network = TrustNetwork(bundle.trust_folder)
    return f"α = {network.alpha} and θ = {network.theta}"


def _withdrawn_corrections(bundle: Bundle, champion: Bundle) -> Iterator[str]:
    learnt = champion.provenance.get("corrections")
    if learnt is None and "origin" in champion.provenance.get("reader", {}):
        yield "the champion was trained in this project, but does not say on which corrections"
    elif gone := set(learnt or ()) - set(bundle.provenance.get("corrections", ())):
        yield f"{len(gone)} of the corrections that the champion learnt are deleted or changed"


def _record(
    decision: Decision, tolerance: BySet | None, registry: Registry, version: ModelVersion
) -> None:
    mlflow.log_dict(asdict(decision), "decision.json")
    log_both_sides(decision.figures, decision.champion_figures)
    # It may have been registered by an earlier run.
    registry.log_figures(version, flat(decision.figures))
    text = decision_text(decision, tolerance)
    mlflow.set_tags({client.DECISION: decision.outcome, DESCRIPTION: text})
    registry.describe(version, text)
    was_champion = version.tags.get(client.DECISION) == client.PROMOTED
    registry.tag(
        version,
        {
            # A former champion that loses a later challenge can still be restored.
            client.DECISION: client.PROMOTED if was_champion else decision.outcome,
            "figures": _compact(decision.figures),
            "champion_figures": _compact(decision.champion_figures),
        },
    )


def log_both_sides(figures: Figures, held: Figures) -> None:
    # Compare sorts by name, and this prefix leaves the slices themselves at the top.
    champions = {f"versus/{name}": value for name, value in flat(held).items()}
    mlflow.log_metrics(flat(figures) | champions)


def _compact(figures: Figures) -> str:
    return json.dumps({name: round(value, 4) for name, value in flat(figures).items()})


def roll_back(project: Project, to: int | None = None) -> tuple[ModelVersion, ModelVersion]:
    """Restore the version that the champion replaced, or version `to`. Gives both."""
    registry = Registry(project)
    champion = registry.champion()
    if champion is None:
        raise UsageError("the registry has no champion yet; `dertrust run` registers the first")
    number = to if to is not None else int(champion.tags.get(client.REPLACED, 0))
    if to is None and not number:
        raise UsageError(f"version {champion.version} is the first champion: none came before it")
    restored = next((v for v in registry.versions() if int(v.version) == number), None)
    if restored is None:
        raise UsageError(f"there is no version {number}; `dertrust rollback --list` names them")
    if restored.tags.get(client.DECISION) not in (client.PROMOTED, client.ROLLED_BACK):
        raise UsageError(f"version {number} never passed the gate, so it cannot be the champion")
    if restored.tags[client.BUNDLE] == champion.tags[client.BUNDLE]:
        raise UsageError(f"version {number} is the champion already")

    restored = _registered(registry.bundle_of(restored, project.bundle_cache), registry, project)
    registry.tag(restored, {client.DECISION: client.PROMOTED})
    # The mark keeps the next training from promoting the same models or tuning again.
    undone = undone_parts(champion, restored)
    registry.tag(champion, {client.DECISION: client.ROLLED_BACK, client.UNDONE: undone})
    registry.describe(champion, f"Rolled back: version {restored.version} is the champion again.")
    registry.describe(restored, f"Restored by a rollback from version {champion.version}.")
    registry.drop(client.CHALLENGER, champion)
    registry.point(client.WITHDRAWN, champion)
    registry.point(client.CHAMPION, restored)
    return champion, restored
