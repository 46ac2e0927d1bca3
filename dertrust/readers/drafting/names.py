"""The patterns that find a layout's files, and a DER's name where no column has it."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import polars as pl

from dertrust.fleet.source import matches
from dertrust.readers.drafting.draft import Draft
from dertrust.readers.drafting.samples import Sample
from dertrust.readers.drafting.vocabulary import (
    DEVICE,
    SERIAL,
    SITE,
    common_start,
    plain_words,
    says,
)
from dertrust.readers.telemetry.load.parts import SHEET

_MONTH = (
    r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
    r"(?:uary?|ruary?|ch|z|il|[eiy]|ust|tember|ober|ember)?"
)
_YEAR = r"(?:19|20)\d\d"
# A date or a range of dates in a name, with its time of day.
_DATE = (
    rf"(?<!\d)(?:(?<![a-z])\d\d?[-_.]\d\d?[-_.]{_YEAR}|[0-3]\d[0-3]\d{_YEAR}"
    rf"|(?<![a-z])[01]\d[-.]{_YEAR}(?![-_.]\d)"
    rf"|{_YEAR}(?:[01]\d(?:[0-3]\d(?:\d{{4}}|\d{{6}})?)?)?|\d\d[01]\d[0-3]\d(?=\D*$))(?!\d)"
    r"(?:[-_. T:]+(?:\d\d?|\d{4}|\d{6}|\d{8})(?![\da-z]))*"
)
_VARYING = re.compile(
    rf"(?i)(?:{_DATE}|(?<![a-z]){_MONTH}(?![a-z]))|\s*\(\d+\)|(?<=[ _-])q[1-4](?![\da-z])"
)
_GENERIC = re.compile(
    r"(?i)(?:^|(?<=[\W_]))(?:custom|report|export|data|daten|readings?|status|log|history|raw"
    r"|\d+ ?min|hourly|daily|monthly|production|energy|ac|power|site|kwh?)(?=$|[\W_])"
)
_NAME_IN_TITLE = re.compile(r"^[#\s]*([^:=,;\t]{2,30}?\s*[:=,;\t][\s,;]*)([^,;\t]+)")
# The usual dates, for the patterns of a fleet file, which people have to read.
_SHORT_DATE = r"20\d\d(?:\d\d)*"
_DAY_FIRST = r"\d\d[-_.]\d\d[-_.]20\d\d"
# A name may be all digits, like a date.
_LAST_RESORTS = (r"([^/_ -]+?)\.\w+(?:\.gz)?$", r"([^/]+?)\.\w+(?:\.gz)?$")
_MOST_PAIRS = 4_000_000


def file_patterns(
    own: Collection[str], others: Collection[str], is_narrow: bool = False
) -> list[str]:
    """A few patterns that fit the paths in `own`, also with other dates, but none of `others`.

    Unless `is_narrow`, they also leave room for the files of other DERs.
    """
    for folders in range(max(path.count("/") for path in own) + 1):
        tails = sorted(
            {"/".join(path.removesuffix(".gz").split("/")[-1 - folders :]) for path in own}
        )
        undated = sorted({_with_wildcards(tail) for tail in tails})
        for patterns in ([_one_pattern(undated)], undated, [*map(glob.escape, tails)])[is_narrow:]:
            if not any(matches(tuple(patterns), path) for path in others) and all(
                matches(tuple(patterns), path) for path in own
            ):
                return patterns
    return sorted(map(glob.escape, own))


def _with_wildcards(name: str) -> str:
    pattern = "*".join(map(glob.escape, _VARYING.split(name)))
    return re.sub(r"\*(?:[-_ .]*\*)+", "*", pattern)


def _one_pattern(patterns: list[str]) -> str:
    if len(patterns) == 1:
        return patterns[0]
    # Cut at a whole word, so that `inv1` and `inv12` leave room for `inv2`.
    start = re.sub(r"\d+$|\[[^\]]*$", "", _shared(patterns))
    end = _shared([pattern[len(start) :][::-1] for pattern in patterns])[::-1]
    end = re.sub(r"^(\d+|[a-z]+|[^\[]*\])", "", end)
    return re.sub(r"\*+", "*", f"{start}*{end}")


def draft_name(draft: Draft) -> None:
    """Sets `der_id` from the sheet, a title or the path: the first that tells the DERs apart."""
    if "der_id" in draft.entry or (draft.output and "" not in draft.output):
        _draft_site(draft)
        return
    clashes = _clashes(draft)

    def tells_apart(name: Callable[[Sample], object]) -> bool:
        names = [name(sample) for sample in draft.samples]
        return all(names) and all(names[one] != names[other] for one, other in clashes)

    def finds_names(pattern: str) -> bool:
        return tells_apart(lambda each: _found(pattern, each.file.source))

    paths, table = sorted(draft.files), draft.table
    sheets = {sample.table.sheet or sample.table.part or "" for sample in draft.samples}
    has_sheets = len(draft.samples) > len({sample.file.source for sample in draft.samples})
    if (
        has_sheets
        and _are_of_ders(sheets, bool(clashes))
        and not re.match(r"table \d", min(sheets))
    ):
        draft.entry["der_id"] = {"column": SHEET}
        return
    for pattern in _title_patterns(table.title):
        if tells_apart(lambda each, p=pattern: _found(p, *each.table.title)):  # type: ignore[misc]
            draft.entry["der_id"] = {"title": pattern}
            return
    stems = {_stem(path) for path in paths}
    if len(stems) > 1 and _are_of_ders(stems, bool(clashes)):
        draft.entry["der_id"] = {"path": _stem_pattern(paths)}
        _draft_site(draft)
    elif clashes and (by_folder := _folder_pattern(paths)):
        draft.entry["der_id"] = {"path": by_folder}
    elif clashes and (by_end := next(filter(finds_names, _LAST_RESORTS), None)):
        draft.entry["der_id"] = {"path": by_end}
    else:
        stem = re.sub(r"\d+$", "", _shared(sorted(stems))) if len(stems) > 1 else min(stems)
        draft.entry["der_id"] = _tidy(_GENERIC.sub("", stem)) or _tidy(stem) or "DER"
        draft.notes.append("der_id: no column or title names the DER, so it has the file's name.")
        if clashes:
            draft.undecided.append(
                "der_id: the files differ at the same times, and nothing names their DERs."
            )


def _draft_site(draft: Draft) -> None:
    """Files in which one name has other readings for the same times are of several sites."""
    paths, by_path = sorted(draft.files), "path" in draft.entry.get("der_id", {})
    if "site" in draft.entry or len(paths) < 2:
        return
    stems = [_stem(sample.file.source) for sample in draft.samples]
    same_stem = {stems[one] == stems[other] for one, other in _clashes(draft)}
    # The sample of a large folder may hold no two files of one name.
    has_namesakes = len({path.rpartition("/")[2] for path in paths}) < len(paths)
    is_shared = (True in same_stem or has_namesakes) if by_path else bool(same_stem)
    if is_shared and (pattern := _folder_pattern(paths)):
        draft.entry["site"] = {"path": pattern}
    elif not by_path and same_stem == {False}:
        draft.entry["site"] = {"path": _stem_pattern(paths)}


def _clashes(draft: Draft) -> set[tuple[int, int]]:
    """The pairs of samples that mostly have other readings for one name and time."""
    if not draft.output or len(draft.samples) < 2:
        return set()
    rows = draft.largest.readings.unique(["origin", "name", "wall"])
    # Pairs grow as the square of the samples, so many sheets are compared at fewer times.
    shared = rows.filter(pl.struct("name", "wall").is_duplicated(), pl.col("value") != 0)
    times = shared.select("name", "wall").unique().sort("name", "wall")
    step = times.height * len(draft.samples) ** 2 // _MOST_PAIRS + 1
    rows = rows.join(times.gather_every(step), on=["name", "wall"], how="semi")
    pairs = rows.join(rows, on=["name", "wall"]).filter(pl.col("origin") < pl.col("origin_right"))
    one, other = pl.col("value"), pl.col("value_right")
    by_pair = pairs.filter((one != 0) | (other != 0)).group_by("origin", "origin_right")
    shares = by_pair.agg(pl.len(), differs=(~one.is_close(other, rel_tol=1e-3)).mean())
    return {
        row[:2] for row in shares.filter(pl.col("differs") > 0.5, pl.col("len") > 1).iter_rows()
    }


def _are_of_ders(names: Collection[str], do_clash: bool) -> bool:
    """`part1` and `part2` that follow each other in time are one DER, but not `inv1` and `inv2`."""
    shapes = {re.sub(r"\d+", "0", _tidy(_VARYING.sub("", name))) for name in names}
    is_serial = all(
        says(rf"{DEVICE}|{SITE}|\bpv\b|\d{{4}}", plain_words(_VARYING.sub("", name)))
        for name in names
    )
    return len(names) > 1 and (do_clash or len(shapes) > 1 or is_serial)


def _title_patterns(title: Sequence[str]) -> list[str]:
    """For lines such as `Turbine: Kelmarsh 1`: those of a device first, then those of a plant."""
    found = defaultdict(list)
    for line in filter(None, map(_NAME_IN_TITLE.match, title)):
        words = re.sub(
            r"\b(name|id|no|nr|number|wind|pv)\b|name$", "", plain_words(line[1])
        ).strip()
        for rank, kind in enumerate(
            (DEVICE.replace(r"|\bunit\b", "").replace("|source", ""), SERIAL, f"{SITE}|^$")
        ):
            if (
                " " not in words
                and says(kind, words)
                and not says("typ|model|size|power|leistung|locat|standort", words)
            ):
                lead = re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", line[1])
                found[rank].append(
                    lead + ("(.+)" if line.end() == len(line.string) else r"([^,;\t]+)")
                )
    return [pattern for rank in sorted(found) for pattern in found[rank]]


def _found(pattern: str, *texts: str) -> str | None:
    return next((found[1].strip() for text in texts if (found := re.search(pattern, text))), None)


def _shared(names: Sequence[str]) -> str:
    return "".join(common_start(names))


def _tidy(name: str) -> str:
    return re.sub(r"([-_ .])[-_ .]+", r"\1", name).strip("-_ .")


def _stem(path: str) -> str:
    # In `2026/06/02.csv`, the name is the rest of a date.
    name = re.sub(r"(?<=\d\d/)[0-3]\d\.\w+$", "", path.removesuffix(".gz")).rpartition("/")[2]
    return _tidy(_VARYING.sub("", name.rpartition(".")[0] or name))


def _stem_pattern(paths: list[str]) -> str:
    """The simplest pattern that gives the same name to just those files that have the same stem."""
    end = r"\.\w+(?:\.gz)?$"
    names = [path.rpartition("/")[2] for path in paths]
    lead = re.escape(re.sub(r"[^-_ ]*$", "", _shared(names)))
    lead = "" if says(rf"({DEVICE}|{SITE})\w*$|\d", plain_words(lead)) else lead
    start = f"(?:^|/){lead}" if lead else ""
    patterns = [
        rf"{start}([^/]+?){end}",
        rf"{start}([^/]+?)[-_ .]+{_SHORT_DATE}(?!\d)[^/]*$",
        rf"{start}([^/]+?)[-_ .]*{_DAY_FIRST}[^/]*$",
        rf"{_SHORT_DATE}(?:[-_. ]\d\d?(?!\w*{end}))*[-_ .]*([^/]+?){end}",
        rf"(?i)(?:^|/){lead}([^/]+?)(?:[-_ .]*(?:{_VARYING.pattern[4:]})[^/]*)?{end}",
    ]
    stems = [_stem(path) for path in paths]
    for pattern in patterns:
        found = [_found(pattern, path) for path in paths]
        pairs = set(zip(found, stems, strict=True))
        is_dated = any(_VARYING.search(name or "") for name in found)
        if all(found) and len(pairs) == len(set(found)) == len(set(stems)) and not is_dated:
            return pattern
    return patterns[0]


def _folder_pattern(paths: list[str]) -> str | None:
    """A pattern that captures the innermost folder whose names differ by more than a date."""
    for depth in range(1, min(path.count("/") for path in paths) + 1):
        folders = {path.split("/")[-1 - depth] for path in paths}
        if (
            len({_VARYING.sub("", name) for name in folders if not re.fullmatch(r"[0-3]\d", name)})
            > 1
        ):
            return "([^/]+)" + "/[^/]+" * depth + "$"
    return None
