"""Chooses each record's figure for each quantity, and abstains where it is not sure.

It chooses among mentions: the places that may state a quantity, found by lookup or by the model.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dertrust.core.quantities import FAULT, FIGURE_MARKS, QUANTITIES, QUANTITY_NAMES
from dertrust.core.statements import BUDGET_NOTE

# A standard label leaves no doubt.
CERTAIN = 30.0
# Below this a figure does not even count against a likelier one.
FAINTEST_LOGIT = -4.0
# A figure is no rival to one that has about twenty times its odds, unless it is itself sure.
FAR_SURER, _SURE_RIVAL_LOGIT = 3.0, 2.0
# The most of its sentence that is kept on each side of a figure.
EXCERPT_REACH = 200


class Mention(NamedTuple):
    # A quantity, or another of the reader's marks.
    quantity: str
    start: int
    end: int
    # In kWh, hours, messages or percent. None where `flaw` says why the figure cannot be used.
    value: float | None
    flaw: str | None
    # As written; None where the text names none.
    unit: str | None
    # The figure's sentence, and the character of it at which the figure starts.
    excerpt: str
    at: int
    # The model's belief in this quantity, and in the likeliest other one for the same figure.
    logit: float
    other_logit: float
    # Whether it is a day counter; that counter's number, if its unit is not written; and how the
    # unit was found in that case.
    running: bool = False
    bare_figure: float | None = None
    note: str | None = None


QUANTITY = pl.Enum((*FIGURE_MARKS, FAULT))
MENTION_SCHEMA = pl.Schema({"document": pl.UInt32, **Mention.__annotations__, "quantity": QUANTITY})

CALIBRATION_FILE = "calibration.json"
# What the confidence in a chosen figure is computed from, by the names that a bundle stores.
# `rival_logit` is the belief in the likeliest different figure for the same quantity.
# None looks at the size of a figure, or the reader would abstain most where a unit is failing.
FEATURES = ("logit", "rival_logit", "other_logit", "is_zero")
_SUREST_LOGIT, _CLEAR_LOGIT = 12.0, 4.0
# A figure below this is not reported even as an abstention.
_NOTICED_LOGIT = -1.5


@dataclass(frozen=True)
class Calibration:
    """A logistic model over FEATURES, fitted on wording that was kept out of training."""

    weights: dict[str, float]
    bias: float
    threshold: float

    @classmethod
    def load(cls, folder: Path) -> Calibration:
        return cls(**json.loads((folder / CALIBRATION_FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / CALIBRATION_FILE).write_bytes(json.dumps(asdict(self), indent=2).encode() + b"\n")

    def confidence(self) -> pl.Expr:
        evidence = pl.sum_horizontal(pl.col(name) * self.weights[name] for name in FEATURES)
        return 1 / (1 + (-evidence - self.bias).exp())


def candidates(mentions: pl.DataFrame) -> pl.DataFrame:
    """The likeliest mention for each `record` and quantity, with FEATURES and any `flaw`."""
    key, logit, value = ("record", "quantity"), pl.col("logit"), pl.col("value")
    mentions = _with_budget_for_eg(mentions).filter(pl.col("quantity").is_in(QUANTITY_NAMES))
    slot = pl.col("record").cast(pl.UInt64) * len(QUANTITIES) + pl.col("quantity").to_physical()
    repeated = mentions.select(slot.is_duplicated()).to_series()
    best = pl.concat(
        [mentions.filter(~repeated), _contested(mentions.filter(repeated))], how="diagonal"
    )
    best = best.filter(logit > _NOTICED_LOGIT).sort(*key)

    counts = pl.col("quantity").is_in([n for n, q in QUANTITIES.items() if q.dimension == "count"])
    is_rival = pl.col("rival_logit") > (logit - FAR_SURER).clip(0, _SURE_RIVAL_LOGIT)
    flaw = pl.coalesce(
        "flaw",
        pl.when(is_rival).then(pl.lit("the text gives different figures for it")),
        pl.when((pl.col("other_logit") > 0) & (logit > 0)).then(
            pl.lit("one figure covers several quantities")
        ),
        pl.when(counts & (value != value.round())).then(pl.lit("a count must be a whole number")),
    )
    return best.with_columns(
        pl.col("logit", "rival_logit", "other_logit")
        .fill_null(FAINTEST_LOGIT)
        .clip(FAINTEST_LOGIT, _SUREST_LOGIT),
        flaw=flaw,
        # `no outages` is seldom misread, but a payload is full of zeros that are not its yield.
        is_zero=(value == 0).fill_null(False) & ~pl.col("quantity").is_in(["gaag", "eg"]),
        looked_up=logit >= CERTAIN,
    )


def _with_budget_for_eg(mentions: pl.DataFrame) -> pl.DataFrame:
    quantity = pl.col("quantity")
    if not mentions.select((quantity == "budget").any()).item():
        return mentions
    has_eg = ((quantity == "eg") & (pl.col("logit") > _NOTICED_LOGIT)).any().over("record")
    stands_in = (quantity == "budget") & ~has_eg
    return mentions.with_columns(
        quantity=pl.when(stands_in).then(pl.lit("eg", QUANTITY)).otherwise(quantity),
        note=pl.when(stands_in).then(pl.lit(BUDGET_NOTE)).otherwise("note"),
    )


def _contested(mentions: pl.DataFrame) -> pl.DataFrame:
    if mentions.is_empty():
        return mentions.with_columns(rival_logit="logit")
    key, excerpt = ("record", "quantity"), pl.col("excerpt")
    # A line that was cut and then sent again is the start of its whole copy.
    longest = excerpt.get(excerpt.str.len_bytes().arg_max()).over(key)
    whole = mentions.filter((excerpt == longest) | ~longest.str.starts_with(excerpt))
    top = pl.col("value").first().over(key)
    differs = ((pl.col("value") - top).abs() > 0.005 * top.abs()).fill_null(True)
    return (
        whole.sort("logit", descending=True, maintain_order=True)
        .with_columns(differs=differs & (pl.int_range(pl.len()).over(key) > 0))
        .with_columns(rival_logit=pl.when("differs").then("logit").max().over(key))
        .unique(key, keep="first")
        .drop("differs")
    )


def _by_record(chosen: pl.DataFrame) -> pl.DataFrame:
    """A row a record, with a column a quantity."""
    return chosen.pivot("quantity", on_columns=list(QUANTITY_NAMES), index="record", values="value")


def decide(found: pl.DataFrame, calibration: Calibration) -> pl.DataFrame:
    """A row a record: the quantities, `evidence` for those given, and `abstained` for the
    others that were seen. `abstentions` counts those, and `unusable` the ones that are plainly
    there, but cannot be used."""
    confidence, flaw = pl.col("confidence"), pl.col("flaw")
    found = found.with_columns(
        confidence=pl.when("looked_up").then(1.0).otherwise(calibration.confidence().round(4))
    ).with_columns(sure=confidence >= calibration.threshold)
    unsure = pl.format("the reader is unsure of '{}'", "excerpt")
    found = found.with_columns(
        flaw=pl.coalesce(flaw, pl.when(~pl.col("sure")).then(unsure)),
        # Two figures that contradict each other lower the confidence in both.
        clear=pl.col("sure") | (pl.col("logit") >= _CLEAR_LOGIT),
    )
    evidence = pl.struct("start", "end", "unit", "confidence", "excerpt", "at").struct.json_encode()
    members = found.select(
        "record",
        evidence=pl.when(flaw.is_null()).then(pl.format('"{}":{}', "quantity", evidence)),
        abstained=pl.format('"{}":{}', "quantity", json_string(flaw)),
    )
    lists = members.group_by("record").agg(pl.all().drop_nulls())
    both = pl.col("evidence", "abstained")
    explained = lists.with_columns(
        pl.when(both.list.len() > 0).then("{" + both.list.join(",") + "}").name.keep(),
        abstentions=pl.col("abstained").list.len(),
    )
    about = found.filter(flaw.is_not_null() | pl.col("running") | pl.col("note").is_not_null())
    about = about.group_by("record").agg(
        pl.col("running").any(),
        bare_figure=pl.col("bare_figure").filter("sure").first(ignore_nulls=True),
        note=pl.col("note").filter(flaw.is_null()).str.join(" ").replace("", None),
        unusable=(flaw.is_not_null() & pl.col("clear")).sum(),
    )
    explained = explained.join(about, on="record", how="left")
    given = found.filter(flaw.is_null()).with_columns(pl.col("value").round_sig_figs(12))
    return explained.join(_by_record(given), on="record", how="left")


def json_string(text: pl.Expr) -> pl.Expr:
    """Null where `text` is. Polars encodes only structs, so the object around it is taken off."""
    return pl.struct(x=text).struct.json_encode().str.extract(r'^\{"x":(".*")\}$')
