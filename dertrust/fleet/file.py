"""The fleet file: how to read each export, which names are one DER, and the fleet's own labels."""

import glob
from collections import Counter
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
import yaml
from pydantic import Field, PositiveFloat, PrivateAttr, field_validator, model_validator

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import UsageError
from dertrust.files.finding import Location
from dertrust.fleet.curves import load_curves
from dertrust.fleet.identity import ROSTER_SCHEMA, SITE_SEPARATOR
from dertrust.fleet.layout import Text, Texts
from dertrust.fleet.source import Source, matches
from dertrust.fleet.spelling import plain_name
from dertrust.settings import Settings, checked, read_yaml

# Stands for `time.column` where it is left out: a frame's index, or its one column of times.
ANY_TIMES = "time"

# What a kWh is worth, in the fleet's `currency`.
Tariff = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Der(Settings):
    """A DER that the fleet knows by name. One that never reports is listed as silent."""

    aliases: Texts = ()
    rated_kw: PositiveFloat | None = None
    # A retired DER is no longer missed.
    retired: bool = False
    tariff: Tariff | None = None

    @field_validator("aliases")
    @classmethod
    def _spelt_as_names_are(cls, aliases: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(plain_name, aliases))


class Fleet(Settings):
    sources: tuple[Source, ...] = ()
    ders: dict[Text, Der] = Field(default_factory=dict)
    # The fleet's own label for a quantity, which is then read without the model.
    labels: dict[Text, str] = Field(default_factory=dict)
    # For logs and tables: each site, and the files in which names are that site's.
    sites: dict[Text, Texts] = Field(default_factory=dict)
    # Names of folders that only tell one sender's deliveries apart, such as `night-*`.
    deliveries: Texts = ()
    # For the whole fleet, and for each site that has another. A DER may have its own.
    tariff: Tariff | None = None
    site_tariffs: dict[Text, Tariff] = Field(default_factory=dict)
    currency: Text | None = None

    _path: Path | None = PrivateAttr(default=None)
    _is_copy: bool = PrivateAttr(default=False)
    _folder: Path = PrivateAttr(default_factory=Path)
    _data: Any = PrivateAttr(default=None)

    @property
    def path(self) -> Path | None:
        """None if it was given as a dict."""
        return self._path

    @property
    def folder(self) -> Path:
        """What its paths are relative to."""
        return self._folder

    @property
    def text(self) -> bytes:
        """The bytes of the fleet file, or the YAML of the dict that it was given as."""
        if self._path:
            return self._path.read_bytes()
        return yaml.safe_dump(self._data, sort_keys=False).encode()

    @property
    def is_copy(self) -> bool:
        """Whether it is a store's copy of a dict, or of a fleet file that has gone."""
        return self._is_copy

    @property
    def aliases(self) -> dict[str, str]:
        return {alias: name for name, der in self.ders.items() for alias in der.aliases}

    @property
    def ratings(self) -> dict[str, float]:
        return {name: der.rated_kw for name, der in self.ders.items() if der.rated_kw}

    @property
    def own_files(self) -> frozenset[Path]:
        """The fleet file and its power curves, as absolute paths. They hold no records."""
        paths = (self._path, *(source.curve_path for source in self.sources))
        return frozenset(path.resolve() for path in paths if path)

    def sources_of(self, path: str) -> list[Source]:
        """The sources that read this file: as readings, as a joined signal or as an event log."""
        return [source for source in self.sources if source.claims(path)]

    @property
    def roster(self) -> pl.DataFrame:
        rows = [(name, der.rated_kw, der.retired) for name, der in self.ders.items()]
        return pl.DataFrame(rows, ROSTER_SCHEMA, orient="row")

    def is_unmistakable(self) -> pl.Expr:
        """Whether the fleet file gives a record's DER its site. An alias does not say that no other
        site has a DER of that name."""
        sites = [plain_name(site) for site in self.sites]
        of_site = (pl.col("der_id").str.starts_with(site + SITE_SEPARATOR) for site in sites)
        return pl.any_horizontal(pl.col("site").is_in(sites), *of_site).fill_null(False)

    def tariff_of(self, der_id: str, site: str | None) -> float | None:
        own = self.ders[der_id].tariff if der_id in self.ders else None
        return self.site_tariffs.get(site or "", self.tariff) if own is None else own

    def site_of(self, path: str) -> str | None:
        return next((site for site, files in self.sites.items() if matches(files, path)), None)

    @field_validator("ders", mode="before")
    @classmethod
    def _a_name_alone_is_enough(cls, ders: object) -> object:
        if isinstance(ders, list):
            entries = (each if isinstance(each, dict) else {str(each): {}} for each in ders)
            ders = {name: der for entry in entries for name, der in entry.items()}
        return {name: der or {} for name, der in ders.items()} if isinstance(ders, dict) else ders

    @field_validator("ders")
    @classmethod
    def _spelt_as_names_are(cls, ders: dict[str, Der]) -> dict[str, Der]:
        for name, count in Counter(map(plain_name, ders)).items():
            if count > 1:
                raise ValueError(f"'{name}' is the name of two DERs")
        return {plain_name(name): der for name, der in ders.items()}

    @field_validator("site_tariffs")
    @classmethod
    def _spelt_as_sites_are(cls, tariffs: dict[str, float]) -> dict[str, float]:
        return {plain_name(site): tariff for site, tariff in tariffs.items()}

    @field_validator("labels")
    @classmethod
    def _labels_name_quantities(cls, labels: dict[str, str]) -> dict[str, str]:
        for label, quantity in labels.items():
            if quantity.lower() not in QUANTITY_NAMES:
                raise ValueError(f"'{label}: {quantity}' names none of {', '.join(QUANTITY_NAMES)}")
        return {label: quantity.lower() for label, quantity in labels.items()}

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        for name, count in Counter(source.name for source in self.sources).items():
            if count > 1:
                raise ValueError(f"two sources are called '{name}'; give each its own `name`")
        names = [name for main, der in self.ders.items() for name in {main, *der.aliases}]
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"'{name}' is the name of two DERs")
        return self


def load_fleet(
    given: Location | Mapping[str, Any],
    is_copy: bool = False,
    for_frames: bool = False,
    folder: Path | None = None,
) -> Fleet:
    """Check a fleet file or a dict like it, or raise a `UsageError` that names the key at fault.

    The paths in a dict are relative to `folder`, by default the current one. `for_frames` lets a
    source leave out what only a file needs.
    """
    if isinstance(given, Mapping):
        path, origin, folder, data = None, "fleet", folder or Path.cwd(), _as_in_yaml(given)
    else:
        path = Path(given).absolute()
        origin, folder, data = str(path), path.parent, read_yaml(path)
    if for_frames and isinstance(data, dict) and isinstance(data.get("sources"), list):
        data["sources"] = [_for_frames(each, n) for n, each in enumerate(data["sources"], 1)]
    fleet = checked(data, Fleet, origin)
    fleet._path, fleet._is_copy, fleet._folder, fleet._data = path, is_copy, folder, data
    for source in fleet.sources:
        source.place_in_fleet(folder, fleet.aliases, fleet.ratings, fleet.deliveries)
        if source.power_curve and not source.power_curve.fit and not load_curves(source):
            raise UsageError(f"{origin}: the power curve {source.curve_path} does not exist")
    return fleet


def _as_in_yaml(value: Any) -> Any:
    """A copy in the types that YAML has, so that it is checked and stored as a file would be."""
    # A pandas Series of ratings has `items` too.
    if hasattr(value, "items"):
        return {_as_in_yaml(key): _as_in_yaml(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        return _as_in_yaml(value.tolist())
    if isinstance(value, list | tuple | set):
        return [_as_in_yaml(each) for each in value]
    return value if value is None or type(value) in (bool, int, float, date) else str(value)


def _for_frames(source: Any, number: int) -> Any:
    """With no `files`, a source matches its own name, and finds the column of times itself."""
    if not isinstance(source, dict) or "files" in source:
        return source
    name, time = source.get("name") or f"source {number}", source.get("time") or {}
    time = {"column": ANY_TIMES} | time if isinstance(time, dict) else time
    return source | {"files": glob.escape(str(name)), "name": name, "time": time}
