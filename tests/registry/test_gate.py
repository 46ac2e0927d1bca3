import numpy as np
import polars as pl
import pytest

from dertrust.platform.registry.gate import SCORE_SCHEMA, below_floors, compare

KINDS = ("email", "report", "scada", "status", "structured")


def scores(wrong=(), missed=(), slices=tuple(f"varied/{kind}" for kind in KINDS)):
    """2,000 documents, dealt to the slices in turn. Each listing of one spoils one of 11 fields."""
    wrong, missed = (np.bincount(list(d), minlength=2000) / 11 for d in (wrong, missed))
    columns = [
        np.resize(slices, 2000),
        np.arange(2000).astype(str),
        1 - wrong - missed,
        wrong,
        [None] * 2000,
    ]
    return pl.DataFrame(columns, SCORE_SCHEMA)


def named(lines):
    return [line.partition(" is ")[0] for line in lines]


def test_a_small_loss_on_every_slice_is_a_loss_on_the_data_set(gate):
    # 0.47% of the fields are wrong, against 0.33%, and no slice alone shows it.
    champion, challenger = scores(range(73), range(73, 110)), scores(range(6, 110), range(6))
    comparison = compare(challenger, champion, gate.tolerance)
    assert comparison.losses == ["varied: fields_wrong is 0.0047, against the champion's 0.0033"]
    assert named(compare(champion, challenger, gate.tolerance).gains) == ["varied: fields_wrong"]


def test_a_gain_on_one_slice_does_not_excuse_a_loss_on_another(gate):
    comparison = compare(
        scores(missed=range(0, 100, 5)), scores(missed=range(1, 500, 5)), gate.tolerance
    )
    assert named(comparison.losses) == ["varied/email: fields_right"]
    assert "varied/report: fields_right" in named(comparison.gains)


def test_the_fields_of_one_document_count_as_one_observation(gate):
    assert compare(scores(), scores(missed=[0, 1] * 11), gate.tolerance).gains == []
    assert compare(scores(), scores(missed=range(22)), gate.tolerance).gains


def test_abstaining_on_one_wording_is_noise_and_misreading_it_is_not(gate):
    def losses(**spoilt):
        wording = pl.when(pl.int_range(pl.len()) < 20).then(pl.lit("one")).otherwise("wording")
        pair = (each.with_columns(wording=wording) for each in (scores(**spoilt), scores()))
        return named(compare(*pair, gate.tolerance).losses)

    assert losses(missed=range(20)) == []
    assert losses(wrong=range(20)) == ["varied: fields_wrong"]


def test_chance_alone_seldom_gives_a_gain_or_a_loss(gate, rng):
    def draw():
        return scores(rng.choice(2000, 20), rng.choice(2000, 100))

    comparisons = [compare(draw(), draw(), gate.tolerance) for _ in range(200)]
    assert sum(bool(each.gains) for each in comparisons) <= 20
    assert sum(bool(each.losses) for each in comparisons) <= 20


@pytest.mark.parametrize(("lost", "losses"), [(8, []), (9, ["varied/email: fields_right"])])
def test_a_loss_within_noise_may_reach_the_tolerance_and_no_more(gate, lost, losses):
    champion = scores(missed=[100, 105, 110, 115] * 11)
    challenger = scores(missed=[*range(0, 5 * lost, 5)] * 11)
    assert named(compare(challenger, champion, gate.tolerance).losses) == losses


def test_the_corrections_need_no_limits_to_show_a_gain_or_a_loss(gate):
    taught, untaught = (scores(missed=range(n), slices=["corrections"]) for n in (0, 30))
    assert named(compare(taught, untaught, gate.tolerance).gains) == ["corrections: fields_right"]
    assert named(compare(untaught, taught, gate.tolerance).losses) == ["corrections: fields_right"]


def test_the_floors_hold_whatever_the_champion_scores(gate):
    assert list(below_floors(scores(), gate.floors)) == []
    for figure, value in (("fields_right", 0.1), ("fields_wrong", 0.5), ("fields_right", np.nan)):
        bad = scores(slices=["varied/report"]).with_columns(pl.lit(value).alias(figure))
        (reason,) = below_floors(bad, gate.floors)
        assert reason.startswith(f"varied/report: {figure}")
