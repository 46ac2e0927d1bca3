"""Verdicts on real fleets that have no sensor, rating or power curve, from files to rows."""

from collections.abc import Iterator

from benchmarks.expectation import solar, wind
from benchmarks.options import Options

NEEDS_MICROGRID = (
    "The microgrid is skipped. It needs `--microgrid FOLDER`, with a file for each PV meter of "
    "UC San Diego's microgrid, their `fleet.yaml`, and the labels in `faults.csv`."
)
NEEDS_WIND_FARM = (
    "The wind farm is skipped. It needs `--export` with La Haute Borne's readings, and `--fleet` "
    "with `examples/fleets/la_haute_borne.yaml` beside a `power_curve.csv`."
)


def measure(options: Options) -> Iterator[str]:
    if options.microgrid:
        yield from solar.measure(options.microgrid, options)
    else:
        yield f"\n{NEEDS_MICROGRID}"
    if options.export and options.fleet:
        yield from wind.measure(options.export, options.fleet)
    else:
        yield f"\n{NEEDS_WIND_FARM}"
