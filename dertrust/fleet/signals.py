"""The signals that an export can hold, and the units they come in."""

import re
import unicodedata

from dertrust.core.quantities import UNIT_FACTORS

PERCENT = "%"
NUMBER_WITH_UNIT = r"^\s*([-+]?[\d., ]*\d)\s*([A-Za-z%]\S*)\s*$"

_POWER = {"W": 1e-3, "kW": 1.0, "MW": 1e3}
_ENERGY = UNIT_FACTORS["energy"]

# For each signal, how many kW, kWh, m/s, W/m² or Wh/m² each of its units holds.
SIGNAL_UNITS: dict[str, dict[str, float]] = {
    "power": _POWER,
    "energy": _ENERGY,
    "counter": _ENERGY,
    "expected_power": _POWER,
    "expected_energy": _ENERGY,
    "wind_speed": {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "kn": 0.514444},
    "irradiance": {"W/m2": 1.0, "kW/m2": 1e3},
    "irradiation": {"Wh/m2": 1.0, "kWh/m2": 1e3},
    "power_limit": {**_POWER, PERCENT: 0.01},
}

_OTHER_SPELLINGS = {"msec": "ms", "mps": "ms", "kph": "kmh", "knots": "kn", "kt": "kn"}

# The signals that give actual generation, the preferred one first.
OUTPUT_SIGNALS = ("power", "energy", "counter")
WEATHER_SIGNALS = ("wind_speed", "irradiance", "irradiation")
# Signals that are a total over their interval, and the rate that each becomes.
RATES = {"energy": "power", "expected_energy": "expected_power", "irradiation": "irradiance"}


def sibling_signal(signal: str) -> str | None:
    """The total over an interval for a rate, and the rate for a total."""
    return (RATES | {rate: total for total, rate in RATES.items()}).get(signal)


def find_unit(signal: str, spelling: str) -> str | None:
    """The unit of `signal` that is spelt this way: `W/m²`, `w/m^2` and `Wm2` are all `W/m2`."""
    return next((unit for unit in SIGNAL_UNITS[signal] if _key(unit) == _key(spelling)), None)


def unit_in_header(signal: str, header: str) -> str | None:
    """The one unit of `signal` that a header names, as in `Potenza [W]` or `generated_kW`."""
    bracketed = re.findall(r"[(\[]([^)\]]+)[)\]]", header)
    words = bracketed or re.split(r"[\s_,]+", header)
    units = {unit for word in words if (unit := find_unit(signal, word))}
    return units.pop() if len(units) == 1 else None


def _key(spelling: str) -> str:
    key = re.sub(r"[\s/^]", "", unicodedata.normalize("NFKC", spelling).lower())
    return _OTHER_SPELLINGS.get(key, key)
