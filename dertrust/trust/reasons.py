"""One plain sentence for each verdict: what drove it, with the figures, and what to do next."""

from functools import lru_cache

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.statements import SOUND_SHARE, has_uncounted_stop
from dertrust.trust.causes import CAUSES, blame_expressions, trust_lost, unexplained_shortfall
from dertrust.trust.caveats import caveats
from dertrust.trust.impossible import known_sum
from dertrust.trust.policy import FAULT_LIMITS
from dertrust.trust.wording import amount, figure, joined, phrase, sentence, two_decimals

# Stability is the product of three of these, and tells an operator nothing more.
PRIMARY_METRICS = tuple(name for name in METRIC_NAMES if name != "stability")
# The least share of the lost trust for which a cause, or a metric, is named.
NAMED_CAUSE_SHARE = 0.25
NAMED_METRIC_SHARE = 0.08

ACTIONS = {
    "forced_outage": "find the fault that stopped the unit",
    "scheduled_work": "check that the work is finished",
    "low_output": "check for derating, soiling or a faulty meter",
    "unexpected_messages": "check the unit's sensors and communications",
}
BASES = {
    "neighbours": " The expectation is learned from the DERs whose output moves most like its own.",
    "history": " The expectation is learned from its own earlier days.",
    "sensor": " The expectation follows its sensor, scaled to its own sound days.",
}


def reasons(rows: pl.DataFrame) -> pl.Series:
    """The sentence of each judged row."""
    # Text is the slow part of judging, so rows are worded only for their own verdict and caveats.
    numbered = rows.with_row_index("row")
    parts = []
    for (verdict,), part in numbered.partition_by("verdict", as_dict=True).items():
        worded = part
        for step in _steps(verdict, tuple(name for name in caveats() if part[name].any())):
            worded = worded.with_columns(**step)
        parts.append(worded["row", "reason"])
    return pl.concat(parts).sort("row")["reason"] if parts else pl.Series(dtype=pl.String)


@lru_cache(maxsize=256)
def _steps(verdict: str, applying: tuple[str, ...]) -> list[dict[str, pl.Expr]]:
    """Columns to add in turn, the last of which is `reason`.

    Polars copies an expression wherever it is used, so what is used twice gets a column. The steps
    are kept, since building them takes longer than applying them to a few rows.
    """
    none = pl.lit(None, pl.String)
    own = [(pl.when(name), caveats()[name]) for name in applying]
    held_back = joined([none, *(where.then(each.clause) for where, each in own)], "; ")
    action = pl.coalesce(*(where.then(pl.lit(each.action, pl.String)) for where, each in own), none)
    if verdict == "trusted":
        steps = [{"words": _trusted()}]
    elif verdict == "untrusted":
        most = pl.max_horizontal(CAUSES)
        lead = pl.coalesce(pl.when(pl.col(c) == most).then(pl.lit(c)) for c in CAUSES)
        steps = [
            blame_expressions() | {f"{cause}_clause": c for cause, c in _cause_clauses().items()},
            {"lead": lead},
            {"words": _untrusted(held_back)},
        ]
    else:
        why = phrase("no metric can be judged: {}" if verdict == "unscored" else "{}", held_back)
        steps = [{"words": joined([why, phrase("; {}", action)], "")}]
    learned = pl.when(pl.col("eg_low").is_not_null()).then("eg_source")
    basis = learned.replace_strict(BASES, default="")
    return [*steps, {"reason": sentence(pl.col("words")) + basis}]


def what_is_stated() -> pl.Expr:
    """As in `it is reported as "FAULT" and at 40% availability`. Null if nothing is amiss."""

    def if_low(name: str, template: str) -> pl.Expr:
        percent = figure(100 * pl.col(name).clip(0))
        return pl.when(pl.col(name) < SOUND_SHARE).then(phrase(template, percent))

    stop = phrase("as stopped for {}", amount("foh", pl.col("stated_outage_hours")))
    statements = (
        phrase(
            'as "{}"', pl.col("stated_fault").str.replace_all(r"\s+", " ").str.strip_chars(" .")
        ),
        pl.when(has_uncounted_stop()).then(stop),
        if_low("stated_availability", "at {}% availability"),
        if_low("stated_output", "at {}% of its budget or expected output"),
    )
    return phrase("it is reported {}", joined(statements, " and "))


def reason_with_statement() -> pl.Expr:
    """For rows that also have the `own_verdict` and `own_reason` of their figures alone."""
    q = pl.col
    on_average = pl.when(reader="standing").then(pl.lit(", on average over these days"))
    stated = joined([what_is_stated(), on_average], "")
    made = phrase("; it made {}", amount("gaag")) + phrase(
        " of the {} expected", amount("eg")
    ).fill_null("")
    return (
        pl.when(verdict="trusted")
        .then("own_reason")
        .when(own_verdict="trusted")
        .then(sentence(stated, pl.lit(", which its figures do not show; check which is right")))
        .when(q("own_verdict") == q("verdict"))
        .then(sentence(stated) + " " + q("own_reason"))
        .otherwise(sentence(stated, made, pl.lit("; find out what is wrong with the unit")))
    )


def _trusted() -> pl.Expr:
    lowest = pl.min_horizontal(PRIMARY_METRICS)
    name = pl.coalesce(pl.when(pl.col(n) == lowest).then(pl.lit(n)) for n in PRIMARY_METRICS)
    weakest = phrase("the lowest is {} at {}", name, two_decimals(lowest))
    return phrase(
        "the unit made {} against {} expected and every metric is in order{}",
        amount("gaag"),
        amount("eg"),
        pl.when(lowest < 0.995).then(phrase("; {}", weakest)).otherwise(pl.lit("")),
    )


def _untrusted(held_back: pl.Expr) -> pl.Expr:
    lead = pl.col("lead")
    named = {cause: pl.col(cause) >= NAMED_CAUSE_SHARE for cause in CAUSES}
    # A flood that fails the unit by itself is named even beside a far worse fault.
    named["unexpected_messages"] |= pl.col("bound_reputation") <= FAULT_LIMITS["reputation"]

    clauses = {cause: pl.col(f"{cause}_clause") for cause in CAUSES}
    first = pl.coalesce(pl.when(lead == cause).then(clauses[cause]) for cause in CAUSES)
    # After a booked loss, what matters is the part that it does not explain.
    further = phrase("another {} is unexplained", amount("gaag", unexplained_shortfall()))
    follows_loss = (lead != "unexpected_messages") & pl.col("fug").is_not_null()
    clauses["low_output"] = pl.coalesce(pl.when(follows_loss).then(further), clauses["low_output"])
    others = (pl.when(named[cause] & (lead != cause)).then(clauses[cause]) for cause in CAUSES)
    parts = (
        joined([first, *others], ", and "),
        phrase(" ({})", _weak_metrics()),
        phrase("; {}", lead.replace_strict(ACTIONS)),
        phrase("; note that {}", held_back),
    )
    return joined(parts, "")


def _cause_clauses() -> dict[str, pl.Expr]:
    def if_any(name: str) -> pl.Expr:
        return pl.when(pl.col(name) > 0).then(amount(name))

    of_expected = phrase(" of the {} expected", amount("eg")).fill_null("")
    kinds_of_work = joined(
        (
            pl.when(pl.col("pug") > 0).then(pl.lit("planned work")),
            pl.when(pl.col("mug") > 0).then(pl.lit("maintenance")),
        ),
        " and ",
    )
    return {
        "forced_outage": phrase(
            "forced outage{}{}",
            phrase(" of {}", if_any("foh")).fill_null(""),
            phrase(" lost {}{}", if_any("fug"), of_expected).fill_null(""),
        ),
        "scheduled_work": phrase(
            "{} lost {}{}", kinds_of_work, amount("pug", known_sum(("pug", "mug"))), of_expected
        ),
        "low_output": phrase("output was {}{}", amount("gaag"), of_expected),
        "unexpected_messages": phrase(
            "{} of {} messages {} unexpected",
            amount("cuxmsg"),
            amount("cuxmsg", known_sum(("cexmsg", "cuxmsg"))),
            pl.when(pl.col("cuxmsg") == 1).then(pl.lit("was")).otherwise(pl.lit("were")),
        ),
    }


def _weak_metrics() -> pl.Expr:
    """The metrics that cost the most trust, as in `reliability 0.35, productivity at most 0.1`."""

    def stated(name: str) -> pl.Expr:
        at_most = pl.when(pl.col(name).is_null()).then(pl.lit("at most ")).otherwise(pl.lit(""))
        return phrase(f"{name} {{}}{{}}", at_most, two_decimals(pl.col(f"bound_{name}")))

    def weak(name: str) -> pl.Expr:
        costly = -pl.col(f"shapley_{name}") >= NAMED_METRIC_SHARE * trust_lost()
        return costly | (pl.col(f"bound_{name}") <= FAULT_LIMITS[name])

    primary = joined((pl.when(weak(name)).then(stated(name)) for name in PRIMARY_METRICS), ", ")
    return pl.coalesce(primary, stated("stability"))
