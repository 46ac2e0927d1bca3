"""Puts episodes and incidents into words, claiming no more than their days show."""

from collections.abc import Mapping
from datetime import date, timedelta
from statistics import linear_regression, median
from typing import Any

from dertrust.incidents.days import DEAD
from dertrust.incidents.detection import Episode
from dertrust.incidents.schema import Kind

# A level that lies within this of such a share suggests that a whole part of the plant is off.
_PARTS = {1 / 2: "one of two", 2 / 3: "one of three", 1 / 3: "two of three"}
_NEAR_PART = 0.03
MOST_NAMED = 10
# Below this share of its normal output, a meter shows only its own noise.
_NONE_TO_SPEAK_OF = 0.01
_LEAST_DAILY_STOPS = 3
_LEAST_TREND_DAYS, _LEAST_WEEKLY_FALL = 14, 0.005


def as_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)


def in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def reason(episode: Episode, der_type: str | None) -> str:
    when = "since" if episode.until is None else "from"
    since = f"{when} {in_words(as_date(episode.since))}"
    if episode.kind == Kind.SILENT:
        return f"No data {since}."
    if episode.kind == Kind.BAD_DATA:
        return f"Data in doubt {since}: {(episode.fault or '').rstrip('. ')}."
    if episode.fault:
        shape = f"{since[0].upper()}{since[1:]} {episode.fault}."
    elif episode.kind == Kind.OUTAGE:
        shape = _of_stops(episode, since)
    else:
        shape = _of_low_output(episode, since, der_type)
    if episode.silent_since is None:
        return shape
    return f"{shape} No data since {in_words(as_date(episode.silent_since))}."


def _of_stops(episode: Episode, since: str) -> str:
    latest = episode.samples[-14:]
    if latest[-1].stopped > 1 - DEAD:
        at = "" if episode.began_at is None else f", at about {_clock(episode.began_at)}"
        extent = "Almost no" if (latest[-1].share or 0) > _NONE_TO_SPEAK_OF else "No"
        return f"{extent} output {since}{at}."
    hours = [each.stopped_at for each in latest if each.stopped_at is not None]
    usual = median(hours) if hours else 0
    at_usual = sum(abs(hour - usual) <= 1 for hour in hours)
    if at_usual >= max(_LEAST_DAILY_STOPS, 0.7 * len(latest)):
        return f"Stops at about {_clock(usual)} each day {since}."
    if len(latest) == 1:
        at = f" at about {_clock(hours[0])}" if hours else ""
        return f"Stopped{at} on {in_words(as_date(episode.since))}."
    return f"Stopped for part of each day {since}."


def _of_low_output(episode: Episode, since: str, der_type: str | None) -> str:
    level = episode.level
    shown = [(each.day, each.share) for each in episode.samples if each.share is not None]
    amount = f"{level:.0%} of its expected output"
    if weekly := _weekly_fall(shown):
        return f"Declining about {max(weekly, 0.01):.0%} a week: at {amount}, and low {since}."
    if abs(level - 0.5) < _NEAR_PART:
        amount = "Half its output"
    part = next((words for share, words in _PARTS.items() if abs(level - share) < _NEAR_PART), None)
    at_level = sum(abs(share - level) < _NEAR_PART for _, share in shown)
    if part and at_level > 0.6 * len(shown) and der_type == "solar":
        return f"{amount} {since}, as if {part} inverters were off."
    return f"{amount} {since}."


def _weekly_fall(shown: list[tuple[int, float]]) -> float | None:
    """How much the share of normal output falls in a week, or None unless it falls steadily."""
    if len(shown) < _LEAST_TREND_DAYS:
        return None
    days, shares = zip(*shown, strict=True)
    weekly, third = -7 * linear_regression(days, shares).slope, len(shown) // 3
    first, middle, last = map(median, (shares[:third], shares[third:-third], shares[-third:]))
    # One step down would give a slope too, but no fall in both halves.
    is_steady = min(first - middle, middle - last) > (first - last) / 4
    return weekly if weekly >= _LEAST_WEEKLY_FALL and is_steady else None


def _clock(hour: float) -> str:
    return f"{round(hour) % 24:02}:00"


def line(incident: Mapping[str, Any], currency: str | None) -> str:
    """An incident in one line, for a terminal or a notification."""
    ders = incident["der_ids"]
    count = incident.get("der_count", len(ders))
    more = f" and {count - MOST_NAMED:,} more" if count > MOST_NAMED else ""
    words = [f"{', '.join(ders[:MOST_NAMED])}{more}: {incident['reason']}"]
    if incident["until"]:
        words.append(f"Sound again on {in_words(date.fromisoformat(str(incident['until'])))}.")
    if incident["lost_kwh"] is not None:
        lost = _energy(incident["lost_kwh"], incident["cost"], currency)
        if not incident["until"] and incident["lost_kwh_a_day"] is not None:
            daily = _energy(incident["lost_kwh_a_day"], incident["cost_a_day"], currency)
            lost += f" so far, {daily} a day"
        words.append(f"Lost {lost}.")
    return " ".join(words)


def _energy(kwh: float, cost: float | None, currency: str | None) -> str:
    money = (
        "" if cost is None else f" ({cost:,.2f} {currency})" if currency else f" (cost {cost:,.2f})"
    )
    return f"{kwh:,.{0 if kwh >= 10 else 1}f} kWh{money}"
