"""Where a file comes from, which tells a correction from a namesake at another site."""

from collections.abc import Sequence

import polars as pl

from dertrust.files.folders import place_of

# Ways of writing one figure, as after a spreadsheet has rounded it, differ by less.
SAME_READING = 1e-3

# Files that follow each other take turns once or twice in a day, and two loggers all day long.
_MOST_TURNS = 4
_DAY = 86400

q = pl.col
_AT = q("wall") - q("offset").fill_null(0)


def namesake_files(
    rows: pl.DataFrame, signal: str, paths: Sequence[str]
) -> dict[int, tuple[str, int]]:
    """Files of different places that tell different things of one name at one time.

    `rows` has the position of each row's `file` in `paths`. The result gives, by position, the
    name and the other file.
    """
    rows = _named_in_several_places(rows, paths)
    if rows.is_empty():
        return {}
    # A dead unit may write blanks.
    value = q(signal).fill_null(0.0)
    readings = (
        rows.group_by("der", "place", at=_AT)
        .agg(value.max(), q("file").min())
        .sort("der", "at", "place")
        .with_columns(shared=pl.len().over("der", "at") > 1, other=q("file").shift())
    )
    turn = (q("der") == q("der").shift()) & (q("place") != q("place").shift())
    differs = (q("at") == q("at").shift()) & ~value.is_close(value.shift(), rel_tol=SAME_READING)
    interleaved = q("turn") & ~q("shared")
    clashes = readings.with_columns(turn=turn, differs=turn & differs).filter(
        q("differs")
        | (interleaved & (interleaved.sum().over("der", q("at") // _DAY) > _MOST_TURNS))
    )
    return _by_file(clashes)


def namesake_logs(rows: pl.DataFrame, paths: Sequence[str]) -> dict[int, tuple[str, int]]:
    """Likewise for event logs: one has an event that the other lacks, at a time that it tells of.

    Events are few, so a log also tells of every day on which it has an event of its own.
    """
    rows = _named_in_several_places(rows, paths)
    if rows.is_empty():
        return {}
    event, lengths = ("der", "at", "category", "code"), ("end_wall", "seconds")
    events = (
        rows.with_columns(at=_AT, day=q("wall") // _DAY)
        # An event that was open in one drop comes again in the next, with its end.
        .with_columns(q(lengths).fill_null(q(lengths).max().over(event)))
        .with_columns(places=q("place").implode().over(*event, *lengths))
    )
    spans = events.group_by("der", rival="place").agg(
        first=q("at").min(), last=q("at").max(), other=q("file").min()
    )
    lacked = events.join(spans, on="der").filter(~q("places").list.contains(q("rival")))
    pair = (pl.min_horizontal("place", "rival"), pl.max_horizontal("place", "rival").alias("rival"))
    on_one_day = q("place").n_unique().over("der", "day", *pair) > 1
    return _by_file(lacked.filter(q("at").is_between("first", "last") | on_one_day).sort("file"))


def _named_in_several_places(rows: pl.DataFrame, paths: Sequence[str]) -> pl.DataFrame:
    places = pl.Series([place_of(path) for path in paths], dtype=pl.String).rank("dense")
    if places.n_unique() < 2:
        return rows.clear()
    rows = rows.with_columns(place=pl.lit(places).gather(q("file")))
    return rows.filter(q("place").n_unique().over("der") > 1)


def _by_file(clashes: pl.DataFrame) -> dict[int, tuple[str, int]]:
    pairs = clashes.select("der", "file", "other").unique(maintain_order=True).rows()
    return {one: (der, two) for der, *pair in reversed(pairs) for one, two in (pair, pair[::-1])}
