"""The signals that an export can hold, and the units they come in."""

from dertrust.parsing.units import ENERGY, IRRADIANCE, IRRADIATION, POWER, SPEED

PERCENT = "%"
TEMPERATURE = {"°C": 1.0, "°F": 5 / 9, "K": 1.0, "C": 1.0, "F": 5 / 9}
# In °C, where each of the other scales has its zero.
ZEROS = {"°F": -32 * 5 / 9, "F": -32 * 5 / 9, "K": -273.15}

# For each signal, how many kW, kWh, m/s, W/m², Wh/m² or °C each of its units holds.
SIGNAL_UNITS: dict[str, dict[str, float]] = {
    "power": POWER,
    "energy": ENERGY,
    "counter": ENERGY,
    "expected_power": POWER,
    "expected_energy": ENERGY,
    "wind_speed": SPEED,
    "irradiance": IRRADIANCE,
    "irradiation": IRRADIATION,
    "temperature": TEMPERATURE,
    "air_temperature": TEMPERATURE,
    "power_limit": {**POWER, PERCENT: 0.01},
}

# The signals that give actual generation, the preferred one first.
OUTPUT_SIGNALS = ("power", "energy", "counter")
WEATHER_SIGNALS = ("wind_speed", "irradiance", "irradiation", "temperature", "air_temperature")
# Signals that are a total over their interval, and the rate that each becomes.
RATES = {"energy": "power", "expected_energy": "expected_power", "irradiation": "irradiance"}


def sibling_signal(signal: str) -> str | None:
    """The total over an interval for a rate, and the rate for a total."""
    return (RATES | {rate: total for total, rate in RATES.items()}).get(signal)
