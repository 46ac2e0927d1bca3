"""When one account of a record replaces another.

It must be later, come from the same sender, say something new, and be able to answer whatever
the earlier one failed on. Where any of that is in doubt, both accounts stand.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.statements import STATEMENTS, states_trouble
from dertrust.files.folders import revision_of, sender_of, series_of
from dertrust.store.schema import IS_COMPUTED

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

# Files that one run finds, and that were written within this many seconds, came together.
_TOGETHER_SECONDS = 600
# A metric under this had a share in a failure. Stability is only the product of three others.
_SOUND_METRIC = 0.9
_METRICS = [name for name in METRIC_NAMES if name != "stability"]

q = pl.col

# The columns that say how late an account is.
DATES = ("received", "misdated", "arrived")
FILE_NAME = q("source").str.extract(r"([^/]*)$")
PATH = q("place") + FILE_NAME
SHEET = q("evidence").str.extract(r'"sheet": ?"([^"]*)"')
WHERE_FOUND = pl.concat_str(
    "source", "part", pl.format("row {}", "row"), separator=", ", ignore_nulls=True
)
# What its file says, whichever model has judged it.
_FIGURES = pl.struct(
    "key", *QUANTITY_NAMES, *STATEMENTS, "period_hours", q("doubt").is_null()
).hash()


def with_senders(accounts: pl.DataFrame, fleet: Fleet | None) -> pl.DataFrame:
    """Adds `sender`, which is equal for a record's accounts that may replace each other."""
    deliveries = fleet.deliveries if fleet else ()
    folder = _mapped(accounts, q("place"), lambda place: sender_of(place, deliveries))
    # Where the fleet file says which DER a name is, any folder may correct it.
    is_sure = fleet.is_unmistakable() if fleet else pl.lit(False)
    sender = pl.when(is_sure).then(pl.lit("")).otherwise(folder)
    return accounts.with_columns(sender=pl.struct("key", sender.alias("sender")).hash())


def dated_as_first_said(new: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Saying something again is no correction, so a repeat is only as late as what it repeats.

    A sender can still go back to old figures: by changing the row in its file, or by sending them
    under a new mark of revision, such as `_v3`.
    """
    both = pl.concat([known.with_columns(is_new=False), new.with_columns(is_new=True)])
    revision = _mapped(both, FILE_NAME, revision_of)
    both = both.with_row_index("number").sort("arrived", "received", maintain_order=True)
    both = both.with_columns(
        said=pl.struct("sender", _FIGURES.alias("figures"), revision.alias("revision")).hash(),
        file=pl.struct("key", PATH.alias("path")).hash(),
    )
    last_version = q("origin").filter(~q("is_new")).last().over("file")
    both = both.with_columns(was_in_file=~q("is_new") & (q("origin") == last_version))
    is_changed_row = q("was_in_file").any().over("file") & ~q("was_in_file").any().over(
        "file", "said"
    )
    keeps_date = ~q("is_new") | IS_COMPUTED | q("said").is_first_distinct() | is_changed_row
    first_said = pl.when("keeps_date").then(pl.int_range(pl.len()))
    both = both.with_columns(keeps_date=keeps_date).with_columns(teller=first_said)
    both = both.with_columns(q("teller").forward_fill().over("said"))
    both = both.with_columns(q(*DATES).gather(q("teller")))
    return both.filter("is_new").sort("number").select(new.columns)


def without_repeats(accounts: pl.DataFrame) -> pl.DataFrame:
    """Of one sender's files that say the same, keeps the first, in its latest version."""
    said = pl.struct("sender", _FIGURES.alias("figures"), "received", "verdict").hash()
    marked = accounts.with_columns(said=said, path=PATH)
    marked = marked.filter(IS_COMPUTED | (q("path") == q("path").first().over("said")))
    is_latest = q("origin") == q("origin").last().over("said")
    # An account that is replaced once more keeps the date and the cause of the first time.
    first_time = q("replaced", "why_replaced", "generation")
    marked = marked.with_columns(
        pl.when(IS_COMPUTED).then(first_time).otherwise(first_time.first().over("said")),
        is_kept=IS_COMPUTED | is_latest,
    )
    return marked.filter("is_kept").select(accounts.columns)


def replaced_by(standing: pl.DataFrame, history: pl.DataFrame) -> pl.Series:
    """For each standing account, why it is replaced; null if it is not."""
    lateness = (
        pl.when(q("misdated").any().over("sender"))
        .then(q("arrived").rank("dense"))
        .otherwise("received")
    )
    name = pl.concat_str(FILE_NAME, pl.coalesce("part", SHEET), separator="/", ignore_nulls=True)
    accounts = standing.with_row_index("number").select(
        *("number", "sender", "origin", "received", "arrived", "author", "site", "verdict"),
        found=WHERE_FOUND,
        is_computed=IS_COMPUTED,
        lateness=lateness,
        series=_mapped(standing, name, series_of),
        stated=_bits(q(name).is_not_null() for name in QUANTITY_NAMES),
        states_trouble=states_trouble(),
        judged=_bits(q(name).is_not_null() for name in _METRICS),
        failed=_bits(q(f"bound_{name}") < _SOUND_METRIC for name in _METRICS),
    )
    # The rows of one file never replace each other.
    accounts = accounts.with_columns(q("lateness").max().over("sender", "origin"))
    # Of accounts that could replace the same others, only the latest need be tried.
    alike = ["sender", "series", "author", "verdict", "stated", "judged"]
    latest = accounts.filter(~q("is_computed")).sort("lateness").unique(alike, keep="last")
    pairs = accounts.join(latest, on="sender", suffix="_later").filter(
        q("lateness_later") > q("lateness"),
        ~_may_be_two_ders(),
        ~_leaves_failure_open(),
        ~_is_other_report(),
    )
    why = pairs.group_by("number").agg(
        why="corrected by " + q("found_later").get(q("lateness_later").arg_max())
    )
    whys = accounts.join(why, on="number", how="left", maintain_order="left")["why"]
    return _with_moved_files(standing.with_columns(why_replaced=whys), history)


def _may_be_two_ders() -> pl.Expr:
    """Two sites may each have an INV1, and deliver to one folder."""
    came_together = (q("arrived") == q("arrived_later")) & (
        (q("received") - q("received_later")).abs() < _TOGETHER_SECONDS
    )
    other_author = (q("author") != q("author_later")).fill_null(False)
    other_name = q("series") != q("series_later")
    return q("site").is_null() & (other_author | (came_together & other_name))


def _is_other_report() -> pl.Expr:
    """A note of trouble and a report of figures do not correct each other, unless their names show
    them to be versions of one file."""
    drops_figures = (q("stated") != 0) & (q("stated_later") == 0)
    drops_trouble = q("states_trouble") & ~q("states_trouble_later")
    return (drops_figures | drops_trouble) & (q("series") != q("series_later"))


def _leaves_failure_open() -> pl.Expr:
    """Whether the later account cannot be judged on what the earlier one failed."""
    unanswered = q("failed") & ~q("judged_later")
    # A failure that only a bound had shown is answered by giving the same quantities anew.
    says_less = (q("stated") & ~q("stated_later")) != 0
    is_open = ((unanswered & q("judged")) != 0) | ((unanswered != 0) & says_less)
    is_open |= q("verdict_later") == "unscored"
    return (q("verdict") == "untrusted") & (q("verdict_later") != "untrusted") & is_open


def _with_moved_files(standing: pl.DataFrame, history: pl.DataFrame) -> pl.Series:
    """A file that is moved, say to `processed/`, keeps its name, its figures and its exact date.
    What replaces its account in one folder replaces it in the other."""
    corrected = history.filter(q("why_replaced").str.starts_with("corrected by "))
    file = pl.struct(_FIGURES.alias("figures"), FILE_NAME, "part", "modified").hash()
    both = pl.concat([standing, corrected]).with_columns(file=file)
    was_moved = q("arrived") > q("arrived").min().over("file")
    original = q("why_replaced").get(q("arrived").arg_min()).over("file")
    why = pl.coalesce("why_replaced", pl.when(was_moved).then(original))
    return both.select(why).to_series().head(standing.height)


def _bits(flags: Iterable[pl.Expr]) -> pl.Expr:
    return pl.sum_horizontal(flag.cast(pl.Int32) * 2**n for n, flag in enumerate(flags))


def _mapped(rows: pl.DataFrame, text: pl.Expr, function: Callable[[str], str]) -> pl.Expr:
    """The function is called once for each distinct text."""
    texts = rows.select(text.drop_nulls().unique()).to_series()
    return text.replace({each: function(each) for each in texts})
