"""How a bundle becomes the champion. The alias moves last, so a failure leaves it as it was."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

import mlflow
import polars as pl
from mlflow.entities.model_registry import ModelVersion

from dertrust.bundle import Bundle, open_bundle
from dertrust.platform.project.layout import Project
from dertrust.platform.registry import client
from dertrust.platform.registry.client import Registry, uri_of
from dertrust.platform.registry.connection import use_experiment
from dertrust.platform.registry.gate import GateSettings, below_floors, compare
from dertrust.platform.registry.serving import log_bundle, serving_failures
from dertrust.platform.registry.slices import FIGURES, Figures, Slices, figures_of, flat, measure
from dertrust.trust.behaviour import failed_checks
from dertrust.trust.network import TrustNetwork

EXPERIMENT = "registration"
SERVED_PER_SLICE = 5


@dataclass(frozen=True)
class Decision:
    version: int
    bundle: str
    outcome: str
    # Why it was promoted, or why not.
    reasons: list[str] = field(default_factory=list)
    figures: Figures = field(default_factory=dict)
    champion_figures: Figures = field(default_factory=dict)

    def __str__(self) -> str:
        head = f"Version {self.version} ({self.bundle}): {self.outcome}"
        stays = ", so the champion stays" if self.outcome == client.REJECTED else ""
        return "\n- ".join([head + stays, *self.reasons])


def first_champion(project: Project) -> ModelVersion:
    """The champion. A registry that has none is given the shipped bundle."""
    registry = Registry(project)
    if champion := registry.champion():
        return champion
    shipped = open_bundle()
    use_experiment(project, EXPERIMENT)
    with mlflow.start_run(run_name="shipped"):
        version = registry.version_of(shipped) or registry.add(
            log_bundle(shipped, project), shipped
        )
    registry.describe(version, "The bundle shipped with dertrust.")
    registry.tag(version, {client.DECISION: client.PROMOTED})
    registry.point(client.CHAMPION, version)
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
    """
    registry = Registry(project)
    known = registry.version_of(bundle)
    if known and int(known.version) == int(champion.version):
        return Decision(int(known.version), bundle.version, "already the champion")
    if known and known.tags.get(client.DECISION) == client.ROLLED_BACK:
        return Decision(int(known.version), bundle.version, "was rolled back, and stays so")

    version = known or registry.add(log_bundle(bundle, project), bundle)
    registry.point(client.CHALLENGER, version)
    holder = registry.bundle_of(champion, project.bundle_cache)
    held = measure(holder, slices)
    same_policy = _policy(bundle) == _policy(holder)
    # Another α or θ is meant to move verdicts, so only the floors and the tolerance limit that.
    judged = [figure for figure in FIGURES if same_policy or figure != "verdicts_right"]
    comparison = compare(scores, held, gate.tolerance, judged)
    # What the operators have decided needs no gain to take effect.
    grounds = [*comparison.gains, *_withdrawn_corrections(bundle, holder)]
    if not same_policy:
        grounds.append(f"it has {_policy(bundle)}, and the champion {_policy(holder)}")
    objections = [
        *_behaviour_failures(version, bundle, slices),
        *below_floors(scores, gate.floors),
        *comparison.losses,
        *([] if grounds else ["it gains nothing on the champion beyond noise"]),
    ]
    outcome, reasons = (client.REJECTED, objections) if objections else (client.PROMOTED, grounds)
    figures = figures_of(scores), figures_of(held)
    decision = Decision(int(version.version), bundle.version, outcome, reasons, *figures)
    _record(decision, registry, version)
    if not objections:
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


def _behaviour_failures(version: ModelVersion, bundle: Bundle, slices: Slices) -> list[str]:
    texts = pl.concat(part.select("text").head(SERVED_PER_SLICE) for part in slices.values())
    try:
        return [
            *serving_failures(uri_of(version), bundle, texts),
            *(
                f"trust network: {check}"
                for check in failed_checks(TrustNetwork(bundle.trust_folder))
            ),
        ]
    except Exception as error:  # A damaged model can fail in any way, and each is a reason.
        return [f"it does not load and score as served: {error}"]


def _record(decision: Decision, registry: Registry, version: ModelVersion) -> None:
    mlflow.log_dict(asdict(decision), "decision.json")
    mlflow.log_metrics(flat(decision.figures))
    mlflow.set_tag(client.DECISION, decision.outcome)
    registry.describe(version, str(decision))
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


def _compact(figures: Figures) -> str:
    return json.dumps({name: round(value, 4) for name, value in flat(figures).items()})
