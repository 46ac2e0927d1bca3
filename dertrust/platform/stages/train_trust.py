"""Train the trust network on the paper's two classes and the fleet's faults."""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.learning.device import Accelerator
from dertrust.learning.trust import TrustSettings, train_trust
from dertrust.platform.stages.tracking import log_result, tracked_run
from dertrust.platform.stages.workspace import MODELS, RESULTS, emptied, section, split_file


def run() -> None:
    settings = section("trust", TrustSettings)
    data = [split_file("paper", "train"), split_file("fleet", "train")]
    units = pl.concat(
        pl.read_parquet(file, columns=["condition", *QUANTITY_NAMES]) for file in data
    )
    about = "The trust network, trained from random weights and measured on a held-out fifth."
    device = Accelerator.best().name
    with tracked_run("training", "trust", settings, data, description=about, device=device):
        result = train_trust(units, settings, emptied(MODELS / "trust"))
        log_result(result, RESULTS / "trust")
