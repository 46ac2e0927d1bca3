"""What the trust network trains on: the papers' two classes under noise, and units with faults."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import UsageError
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.paper import CONDITIONS, DER_TYPES, paper_units
from dertrust.trust.examples import Examples

PAPER_CLASSES = ("normal", "anomalous")
# The limits already catch most fleet faults; the boundary is learned from the papers' classes.
FLEET_SHARE = 0.2
# The largest σ of the Gaussian noise that is added to the papers' units.
TRAINING_NOISE = 0.18


def trust_units(count: int, rng: np.random.Generator) -> pl.DataFrame:
    """`count` labelled units: a third each of paper solar, paper wind and fleet."""
    parts = [paper_units(count // 3, der_type, rng) for der_type in DER_TYPES]
    parts.append(fleet_units(count // 3, rng))
    return pl.concat(part.select("condition", *QUANTITY_NAMES) for part in parts)


@dataclass(frozen=True)
class TrustData:
    paper: Examples
    fleet: Examples

    @classmethod
    def of(cls, units: pl.DataFrame, alpha: float) -> "TrustData":
        """Units from the paper's `methodology` ranges belong to neither class and are left out."""
        paper = units.filter(pl.col("condition").is_in(PAPER_CLASSES))
        fleet = units.filter(~pl.col("condition").is_in(CONDITIONS))
        if paper.is_empty() or fleet.is_empty():
            raise UsageError(
                "the trust network trains on both paper and fleet units, but got "
                f"{paper.height} normal or anomalous and {fleet.height} fleet units"
            )
        return cls(Examples.of(paper, alpha), Examples.of(fleet, alpha))

    def split(self, share: float, rng: np.random.Generator) -> tuple["TrustData", "TrustData"]:
        paper, fleet = self.paper.split(share, rng), self.fleet.split(share, rng)
        return TrustData(paper[0], fleet[0]), TrustData(paper[1], fleet[1])

    def batch(self, size: int, noise: float, rng: np.random.Generator) -> Examples:
        """Random rows; each of the papers' has its own noise level, from none up to `noise`."""
        from_fleet = round(size * FLEET_SHARE)
        sigmas = rng.uniform(0, noise, (size - from_fleet, 1))
        paper = self.paper.sample(size - from_fleet, rng).noisy(sigmas, rng)
        return Examples.joined(paper, self.fleet.sample(from_fleet, rng))
