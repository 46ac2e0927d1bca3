"""Which of a record's accounts counts. This is the only way in which accounts enter a store.

`replacing.py` says when a later account replaces an earlier one. Otherwise both stand, and the
worse is the record, so that a sound unit can never hide a dead one of its name.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from dertrust.core.doubts import IS_PART_OF_DAY
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA, SAME_FIGURE, SEVERITY, TO_LEARN_FROM
from dertrust.core.statements import STATEMENTS, states_trouble
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.learned import (
    IN_DISPUTE,
    records_as_read,
    save_records,
    stretches_of,
)
from dertrust.pipeline.storing.replacing import (
    PATH,
    WHERE_FOUND,
    dated_as_first_said,
    replaced_by,
    with_senders,
    without_repeats,
)
from dertrust.store import Store
from dertrust.store.schema import ACCOUNT_SCHEMA, IS_COMPUTED, STORED_MEASURED_SCHEMA, WAS_SHOWN

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

_HOW_TO_SETTLE = (
    "If these are two DERs, give each its site in the fleet file and run `dertrust rescore`. If "
    "one corrects the other, put it in full in the other's folder, under the other's name with "
    "`_corrected`, or list its folder under `deliveries`."
)

q = pl.col

_STANDS = q("replaced").is_null()
_HAS_FIGURES = pl.any_horizontal(q(*QUANTITY_NAMES).is_not_null())
# Where in which version of which file an account was found.
POSITION = pl.struct("key", "origin", "part", "row").hash()
# What it says, wherever it was found. The scores follow from this, but for their last digits.
_CONTENT = pl.struct(
    *(name for name in RECORD_SCHEMA if name not in ("source", "part", "evidence")),
    *("day", "model", "verdict", "reason"),
).hash()
_WHOLE = pl.struct(
    POSITION, _CONTENT.alias("content"), "evidence", "place", "arrived", "author", *TO_LEARN_FROM
).hash()
# What a reader of the history would want to know had changed.
_FINDING = pl.struct("key", "verdict", *QUANTITY_NAMES, *STATEMENTS).hash()


@dataclass(frozen=True)
class Withdrawal:
    """The stored accounts that a new reading makes void, unless it gives them again."""

    months: set[str]
    where: pl.Expr


def store_accounts(
    store: Store,
    accounts: pl.DataFrame,
    fleet: Fleet | None,
    run: Run,
    withdrawal: Withdrawal | None = None,
) -> pl.DataFrame:
    """Settles every record that `accounts` bear on, in one commit. Gives those in dispute."""
    accounts = _as_accounts(accounts.with_columns(run=pl.lit(run.name)))
    with store.journal.transaction() as manifest:
        store.paths.save(manifest.facts)
        touched = [accounts]
        if withdrawal:
            touched += [standing_accounts(store, withdrawal.months, withdrawal.where)]
        keys = pl.concat(map(store.scores.keys_of, touched))
        shown, others = store.scores.find(keys), store.accounts.find(keys)
        # Accounts are settled as they were read, whatever has been learned or said of them since.
        before, once_shown = records_as_read(store, shown), others.filter(WAS_SHOWN)
        held = pl.concat([_as_accounts(before), others.filter(~WAS_SHOWN)])
        # Nearly always a record's first account is its only one, and there is nothing to settle.
        is_contested = q("key").is_duplicated() | q("key").is_in(held["key"].implode())
        is_void = withdrawal.where if withdrawal else pl.lit(False)
        records, others = _settled(held, accounts.filter(is_contested), is_void, fleet)
        records = pl.concat([accounts.filter(~is_contested), records])
        records = _with_last_change(records, before, run.name, manifest.generation)
        others = others.with_columns(q("generation").fill_null(manifest.generation))
        store.accounts.replace(pl.concat([others, once_shown]), keys)
        save_records(store, records, shown, keys, stretches_of(store, fleet))
        if not before["key"].is_in(records["key"].implode()).all():
            manifest.facts["last_removal"] = manifest.generation
    return records.drop_nulls("dispute")


def standing_accounts(store: Store, months: set[str], where: pl.Expr) -> pl.DataFrame:
    """Those that have not been replaced, whether they count or not."""
    records = records_as_read(store, store.scores.read(months, where=where))
    # A row that is waiting for its expectation still shows the account before.
    records = pl.concat([records, store.measured.read(months, where=where)], how="diagonal")
    records = records.filter(where).unique("key", maintain_order=True)
    return pl.concat([_as_accounts(records), store.accounts.read(months, where=where & _STANDS)])


def _as_accounts(rows: pl.DataFrame) -> pl.DataFrame:
    """Without what settling adds to a record."""
    rows = rows.match_to_schema(ACCOUNT_SCHEMA, missing_columns="insert", extra_columns="ignore")
    return rows.with_columns(
        q("reason").str.strip_suffix(IN_DISPUTE), dispute=pl.lit(None, pl.String)
    )


def _settled(
    held: pl.DataFrame, new: pl.DataFrame, is_void: pl.Expr, fleet: Fleet | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records, and the accounts that do not count."""
    if held.is_empty() and new.is_empty():
        return held, held
    held, new = with_senders(held, fleet), with_senders(new, fleet)
    # The record comes first, but what was replaced was said before it.
    new = dated_as_first_said(new, held.sort(_STANDS, maintain_order=True))
    history, held = held.filter(~_STANDS), held.filter(_STANDS)
    is_outdated = (is_void | _is_among(POSITION, new)) & ~_is_among(_WHOLE, new)
    # That a counter has moved on since noon is no event.
    outdated = _replaced(held.filter(is_outdated, ~IS_PART_OF_DAY), _why_read_again(new))
    held = held.filter(~is_outdated)
    standing = pl.concat([held, new.filter(~_is_among(_WHOLE, held))])
    is_alone = q("key").is_unique() & ~_is_among(q("key"), history)
    several = without_repeats(standing.filter(~is_alone))
    several = several.with_columns(why_replaced=replaced_by(several, history))
    corrected = _replaced(several.drop_nulls("why_replaced"), q("why_replaced"))
    several = several.filter(q("why_replaced").is_null())
    standing = pl.concat([standing.filter(is_alone), several])
    worst, outweighed = _worst_and_others(standing.filter(q("key").is_duplicated()).drop("sender"))
    records = pl.concat([standing.filter(q("key").is_unique()).drop("sender"), worst])
    # Reading a corrected file again, or getting the same figures from one file twice, is no event.
    known = pl.struct(POSITION, _FINDING.alias("finding"), "arrived").hash()
    replaced = pl.concat([outdated, corrected.filter(~_is_among(known, history))])
    in_file = pl.struct(_FINDING.alias("finding"), pl.when(~IS_COMPUTED).then(PATH)).hash()
    history = without_repeats(pl.concat([history, replaced.filter(~_is_among(in_file, standing))]))
    return records, pl.concat([outweighed, history.drop("sender")])


def _is_among(value: pl.Expr, rows: pl.DataFrame) -> pl.Expr:
    return value.is_in(rows.select(value).to_series().implode())


def _replaced(accounts: pl.DataFrame, why: pl.Expr) -> pl.DataFrame:
    """The commit fills in their `generation`."""
    return accounts.with_columns(
        replaced=pl.lit(datetime.now(UTC)),
        why_replaced=why,
        hourly=pl.lit(None, TO_LEARN_FROM["hourly"]),
        generation=pl.lit(None, pl.Int64),
    )


def _why_read_again(new: pl.DataFrame) -> pl.Expr:
    model = new.select(q("model").first()).item()
    return (
        pl.when(~_is_among(q("key"), new))
        .then(pl.lit("its input no longer gives this DER and period"))
        .when(q("model") != pl.lit(model, pl.String))
        .then(pl.lit(f"scored again with the model {model}"))
        .when(IS_COMPUTED)
        .then(pl.lit("computed again, after new readings or a change to the fleet file"))
        .otherwise(pl.lit("its file was read again, after a change to it or to the fleet file"))
    )


def _worst_and_others(standing: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    standing = standing.sort(~_HAS_FIGURES, maintain_order=True)
    fullness = pl.sum_horizontal(q(*QUANTITY_NAMES).is_not_null()) * q("coverage").fill_null(1.0)
    # Of accounts that agree, such as a meter's and an event log's, the fuller says more.
    # With no `eg` yet, trust says nothing of output, and the account with less of it is the worse.
    by_output = (q("gaag").rank("dense") / (pl.len() + 1)).over("key")
    merit = pl.when(q("eg").is_null().all().over("key")).then(by_output).fill_null(q("trust"))
    worst_first = pl.when(_disagrees().any().over("key")).then(SEVERITY + merit.fill_null(0))
    # An account with no verdict is the worse only if it has figures.
    says_nothing = ~_HAS_FIGURES & (q("verdict") == "unscored")
    order = (says_nothing, worst_first, -fullness, q("received"))
    ranked = standing.sort("key", *order, maintain_order=True)
    ranked = ranked.with_columns(
        dispute=pl.format(
            f"{{}} gives other figures than {{}}. {_HOW_TO_SETTLE}",
            pl.when(_disagrees()).then(WHERE_FOUND).first(ignore_nulls=True).over("key"),
            WHERE_FOUND,
        )
    )
    counts = q("key").is_first_distinct()
    reason = pl.when(q("dispute").is_null()).then("reason").otherwise(q("reason") + IN_DISPUTE)
    return ranked.filter(counts).with_columns(reason=reason), _as_accounts(ranked.filter(~counts))


def _disagrees() -> pl.Expr:
    """Whether an account differs from the first of its group."""

    def differs(name: str) -> pl.Expr:
        return ~q(name).is_close(q(name).first(), rel_tol=SAME_FIGURE)

    def is_stated_by_one(name: str) -> pl.Expr:
        return q(name).is_null() != q(name).first().is_null()

    in_any = pl.any_horizontal(differs(n).fill_null(is_stated_by_one(n)) for n in QUANTITY_NAMES)
    # A note with no figures differs from none.
    in_any &= _HAS_FIGURES & _HAS_FIGURES.first()
    fails = (q("verdict") == "untrusted") | states_trouble()
    # Two sources may count one DER's hours in different ways, but not its output.
    in_output = differs("gaag").fill_null(~is_stated_by_one("gaag") & in_any)
    in_figures = pl.when(IS_COMPUTED).then(in_output).otherwise(in_any)
    return in_figures | (fails != fails.first())


def _with_last_change(
    records: pl.DataFrame, before: pl.DataFrame, run: str, generation: int
) -> pl.DataFrame:
    """A record that says what it said before is no news, whichever file now says it."""
    content = pl.struct("key", _CONTENT.alias("content")).hash()
    earlier = before.select(content=content, was_run="run", was_generation="generation")
    records = records.with_columns(content=content).join(
        earlier, "content", "left", maintain_order="left"
    )
    return records.with_columns(
        run=q("was_run").fill_null(run),
        generation=q("was_generation").fill_null(generation),
    ).select(*STORED_MEASURED_SCHEMA)
