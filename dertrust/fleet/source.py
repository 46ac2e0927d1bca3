"""One entry of the fleet file: a kind of export, and what its DERs should have generated."""

from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, PositiveFloat, PrivateAttr, model_validator

from dertrust.errors import UsageError
from dertrust.files.folders import full_folder, sender_of
from dertrust.fleet.identity import SITE_SEPARATOR, fleet_name
from dertrust.fleet.layout import (
    Counter,
    Events,
    Name,
    Placed,
    PowerCurve,
    RowFilter,
    Signal,
    Text,
    Texts,
    Time,
)
from dertrust.fleet.signals import (
    OUTPUT_SIGNALS,
    PERCENT,
    RATES,
    SIGNAL_UNITS,
    sibling_signal,
)
from dertrust.fleet.spelling import plain_name
from dertrust.parsing.units import find_unit
from dertrust.settings import Settings

# The name in rows that hold for all DERs of a site, such as a weather station's.
EVERY_DER = ""


def _curve_from_path(value: Any) -> Any:
    return {"file": value} if isinstance(value, str) else value


class Source(Settings):
    """Files of one layout, with the files that are joined to them."""

    files: Texts = Field(min_length=1)
    # Files that lie among the source's and are passed over, such as a licence or a plant's total.
    ignore: Texts = ()
    given_name: Text | None = Field(default=None, alias="name")
    # False for a source whose absence from a night's drop is no fault.
    nightly: bool = True
    der_type: Literal["solar", "wind"]
    der_id: Text | Name | None = None
    site: Text | Name | None = None
    time: Time
    where: RowFilter = Field(default_factory=dict)
    # The decimal mark of a column whose figures do not show it, as 1,234 does not.
    decimal: Literal[".", ","] | None = None

    power: Signal | None = None
    energy: Signal | None = None
    counter: Counter | None = None
    wind_speed: Signal | None = None
    irradiance: Signal | None = None
    irradiation: Signal | None = None
    temperature: Signal | None = None
    air_temperature: Signal | None = None
    expected_power: Signal | None = None
    expected_energy: Signal | None = None
    power_limit: Signal | None = None
    events: Events | None = None

    power_curve: Annotated[PowerCurve | None, BeforeValidator(_curve_from_path)] = None
    rated_kw: PositiveFloat | dict[Text, PositiveFloat] | None = None
    peers: bool | tuple[Text, ...] = False
    # In m/s or W/m²; in kW of expected power where neither is measured.
    resource_from: PositiveFloat | None = None
    # The wind speed in m/s from which a turbine rightly shuts down.
    cut_out: PositiveFloat = 25.0
    # In degrees north and east.
    latitude: float | None = Field(default=None, ge=-90, le=90)
    longitude: float | None = Field(default=None, ge=-180, le=180)

    _folder: Path = PrivateAttr(default_factory=Path)
    _aliases: Mapping[str, str] = PrivateAttr(default_factory=dict)
    _ratings: Mapping[str, float] = PrivateAttr(default_factory=dict)
    # `rated_kw` by fleet-wide name, made for each site when it is first asked for.
    _ratings_by_site: dict[str | None, dict[str, float]] = PrivateAttr(default_factory=dict)
    _deliveries: tuple[str, ...] = PrivateAttr(default=())

    def place_in_fleet(
        self,
        folder: Path,
        aliases: Mapping[str, str],
        ratings: Mapping[str, float],
        deliveries: tuple[str, ...],
    ) -> None:
        self._folder, self._deliveries = folder, deliveries
        self._aliases = {plain_name(alias): plain_name(der) for alias, der in aliases.items()}
        self._ratings = {plain_name(der): kw for der, kw in ratings.items()}
        if self.power_limit and self.power_limit.unit == PERCENT and not (self.rated_kw or ratings):
            raise UsageError(f"source '{self.name}': a power_limit in % needs rated_kw")

    def sender_of(self, path: str) -> str:
        """Equal for the files that may correct each other."""
        folder, slash, _ = path.rpartition("/")
        return sender_of(full_folder(folder + slash), self._deliveries)

    @property
    def name(self) -> str:
        """The given name, or else one made of `files`, `site` and `der_id`, so that it stays the
        same when other entries are added to the fleet file, or reordered."""
        fixed_names = [part for part in (self.site, self.der_id) if isinstance(part, str)]
        return self.given_name or " ".join([*self.files, *fixed_names])

    @property
    def signals(self) -> dict[str, Signal]:
        return {name: signal for name in SIGNAL_UNITS if (signal := getattr(self, name))}

    @property
    def output_signal(self) -> str | None:
        """The signal that gives actual generation; none for an event log on its own."""
        return next((name for name in OUTPUT_SIGNALS if name in self.signals), None)

    @property
    def resource_signal(self) -> str | None:
        if self.der_type == "wind":
            return "wind_speed" if self.wind_speed else None
        return "irradiance" if self.irradiance or self.irradiation else None

    @property
    def expectation(self) -> Literal["column", "curve", "rating", "peers"] | None:
        """Where expected generation comes from."""
        if self.expected_power or self.expected_energy:
            return "column"
        if self.power_curve:
            return "curve"
        if self.peers:
            return "peers"
        is_rated = self.rated_kw or self._ratings
        return "rating" if self.resource_signal == "irradiance" and is_rated else None

    @property
    def needs_baseline(self) -> bool:
        """Whether expected generation is learned from the DERs' output, wholly or in part."""
        return bool(self.output_signal) and self.expectation not in ("column", "curve")

    @property
    def curve_path(self) -> Path | None:
        return self._folder / self.power_curve.file if self.power_curve else None

    @property
    def fits_curve(self) -> bool:
        return self.power_curve is not None and self.power_curve.fit is not None

    @property
    def awaited_period(self) -> tuple[date, date] | None:
        """The reference period of a curve that is still to be fitted."""
        if self.power_curve is None or (self._folder / self.power_curve.file).exists():
            return None
        return self.power_curve.fit

    def der_name(self, written: str, site: str | None = None) -> str:
        """The fleet-wide name of the DER that this source calls `written`."""
        return fleet_name(plain_name(written), plain_name(site or "") or None, self._aliases)

    def is_named(self, der: str, written: str) -> bool:
        """Whether `written`, with or without a site, is a name of `der`."""
        return der in (self.der_name(written), self.der_name(written, self._site_of(der)))

    def _site_of(self, der: str) -> str | None:
        if isinstance(self.site, str):
            return self.site
        return der.rpartition(SITE_SEPARATOR)[0] if self.site else None

    def rating(self, der: str) -> float | None:
        if der in self._ratings or not isinstance(self.rated_kw, dict):
            return self._ratings.get(der) or cast(float | None, self.rated_kw)
        if der in self.rated_kw:
            return self.rated_kw[der]
        site = self._site_of(der)
        if site not in self._ratings_by_site:
            listed = reversed(self.rated_kw.items())
            self._ratings_by_site[site] = {
                self.der_name(name, at): kw for name, kw in listed for at in (None, site)
            }
        return self._ratings_by_site[site].get(der)

    def holds(self, part: Placed, path: str) -> bool:
        """Whether the file at `path` is one of those in which `part` stands."""
        if matches(self.ignore, path):
            return False
        if part.files:
            return matches(part.files, path)
        # `*.csv` must not take in the weather file that lies beside the readings.
        return matches(self.files, path) and not any(
            other.files != self.files and matches(other.files or (), path)
            for other in self._parts()
        )

    def claims(self, path: str) -> bool:
        """Whether the source reads the file or passes it over, so that it is no log."""
        return matches(self.ignore, path) or any(self.holds(part, path) for part in self._parts())

    def _parts(self) -> list[Placed]:
        return [*self.signals.values(), *([self.events] if self.events else [])]

    @model_validator(mode="after")
    def _units_fit_their_signals(self) -> Self:
        for name, signal in self.signals.items():
            if signal.unit is not None and find_unit(signal.unit, SIGNAL_UNITS[name]) is None:
                units = ", ".join(SIGNAL_UNITS[name])
                sibling = sibling_signal(name)
                fits = sibling and find_unit(signal.unit, SIGNAL_UNITS[sibling])
                holds = "its interval's total" if sibling in RATES else "a rate"
                hint = f"; only if each row holds {holds}, call it {sibling}" if fits else ""
                raise ValueError(f"{name}: unit '{signal.unit}' is none of {units}{hint}")
        return self

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        output = self.signals.get(self.output_signal or "")
        expectations = (self.expected_power, self.expected_energy, self.power_curve, self.peers)
        zones = [part.time.zone for part in self._parts() if part.time]
        problems = {
            "give power, energy, counter or events": not (output or self.events),
            "give der_id: one name, or {column: ...}": self.der_id is None
            and not (output and (output.columns or output.der_id))
            and not (not output and self.events and self.events.der_id),
            "give power or energy, not both": self.power and self.energy,
            "give only one of expected_power, expected_energy, power_curve and peers": sum(
                map(bool, expectations)
            )
            > 1,
            "power_curve needs wind_speed (solar: irradiance)": self.power_curve
            and not self.resource_signal,
            "a curve is fitted for one site; give each site its own source": self.power_curve
            and self.power_curve.fit
            and isinstance(self.site, Name),
            "a temperature needs irradiance beside it": (self.temperature or self.air_temperature)
            and self.resource_signal != "irradiance",
            "time needs the DER's zone, to be set against the other clock": not self.time.zone
            and (self.time.written_in or any(zones)),
        }
        for problem, applies in problems.items():
            if applies:
                raise ValueError(problem)
        return self


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """A pattern matches the file's name, packed or not, and may name its last folders too."""
    parts = PurePath(path.lower()).parts if patterns else ()
    for pattern in patterns:
        tail = "/".join(parts[-1 - pattern.count("/") :])
        if any(fnmatchcase(name, pattern.lower()) for name in (tail, tail.removesuffix(".gz"))):
            return True
    return False
