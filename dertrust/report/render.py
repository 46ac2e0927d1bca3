"""Fills a template, and puts the styles, the scripts and the plotting library inside it."""

import base64
import hashlib
import re
from dataclasses import asdict
from datetime import date, datetime
from functools import cache
from importlib.resources import files
from math import floor
from typing import IO, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITIES
from dertrust.core.records import VERDICTS_WORST_FIRST
from dertrust.incidents.wording import in_words
from dertrust.report.blocks import CAUSES, DERS_PER_BLOCK, packed
from dertrust.trust.status import STATUSES

_SCRIPTS = ("wording.js", "blocks.js", "charts.js", "der.js", "table.js", "main.js")
_HEADER = re.compile(rb"<header>\s*<p><strong>dertrust</strong> (?:Morning|Trust) report")
_MOST_BEFORE_HEADER = 100_000


def render(template: str, **content: Any) -> str:
    # What the scripts need to know.
    constants = {
        "theta": content["theta"],
        "asOf": str(content["as_of"]),
        "currency": content["currency"],
        "causes": CAUSES,
        "trend": content.get("trend"),
        "dersPerBlock": DERS_PER_BLOCK,
        "metrics": METRIC_NAMES,
        "verdicts": VERDICTS_WORST_FIRST,
        "statuses": {name: asdict(status) for name, status in STATUSES.items()},
        "quantities": [[each.name, each.meaning, each.unit] for each in QUANTITIES.values()],
    }
    written = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return _templates().get_template(template).render(content, constants=constants, written=written)


def is_report(file: IO[bytes]) -> bool:
    """Whether `render` wrote it, in this release or an earlier one."""
    head = file.read(_MOST_BEFORE_HEADER)
    return head.startswith(b"<!doctype html>") and bool(_HEADER.search(head))


def escaping_environment(package: str, folder: str) -> Environment:
    """For a folder's templates, in which users' text stays text."""
    return Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def _templates() -> Environment:
    assets = files("dertrust.report") / "assets"
    script = "\n".join((assets / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    environment = escaping_environment("dertrust.report", "assets")
    environment.filters.update(
        figure=_figure, score=_score, day=_day, in_words=in_words, money=_money
    )
    environment.globals.update(
        statuses=STATUSES,
        script=script,
        plotly=packed(plotly),
        script_hashes=[_hash(script), _hash(plotly)],
    )
    return environment


def _hash(script: str) -> str:
    """How the page's security policy names the only scripts that may run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _figure(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,.0f}" if value >= 10 or value == round(value) else f"{value:.1f}"


def _money(cost: float) -> str:
    return f"{cost:,.{0 if cost >= 1000 else 2}f}"


def _score(trust: float | None) -> str:
    """Rounded down, so that an untrusted 0.697 does not read as 0.70."""
    return "none" if trust is None else f"{floor(100 * trust + 1e-9) / 100:.2f}"


def _day(day: date) -> str:
    return f"{day:%A} {in_words(day)}"
