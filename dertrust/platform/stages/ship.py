"""Replace the bundle inside the package with the champion, for a measured gain. Run by hand."""

import logging

from dertrust.bundle import SHIPPED_BUNDLE, open_bundle, write_bundle
from dertrust.errors import DertrustError
from dertrust.platform.registry.gate import GateSettings, compare, measure
from dertrust.platform.registry.resolve import resolve_model
from dertrust.platform.stages.evaluate import held_out_slices
from dertrust.platform.stages.workspace import section

logger = logging.getLogger(__name__)

LARGEST_MB = 8


def run(ref: str | None = None) -> None:
    candidate = resolve_model(ref)
    name = candidate.version
    megabytes = sum(path.stat().st_size for path in candidate.folder.glob("*/*")) / 1e6
    if megabytes > LARGEST_MB:
        raise DertrustError(f"{name} takes {megabytes:.1f} MB; the package ships {LARGEST_MB}")
    slices = held_out_slices()
    new, old = measure(candidate, slices), measure(open_bundle(SHIPPED_BUNDLE), slices)
    comparison = compare(new, old, section("gate", GateSettings).tolerance)
    if losses := "; ".join(comparison.losses):
        raise DertrustError(f"{name} is worse than the shipped bundle: {losses}")
    if not comparison.gains:
        raise DertrustError(f"{name} gains nothing on the shipped bundle beyond noise")
    # This project's corrections would count as deleted in every other.
    provenance = {**candidate.provenance, "corrections": []}
    provenance.pop("fleet", None)  # What was fitted to this fleet is not shipped.
    write_bundle(SHIPPED_BUNDLE, candidate.reader_folder, candidate.trust_folder, provenance)
    logger.info("Shipped %s, which gains on %s", name, "; ".join(comparison.gains))
