import pytest

PART, BAD = "part_of_day", "bad_readings"


def hourly(first, *figures):
    return [(float(first + n), figure) for n, figure in enumerate(figures)]


SOUND = hourly(6, 0.2, 1, 3, 6, 10, 14, 18, 22, 25, 27, 29, 29.8, 30)
TIMED = {
    "a sound day": (SOUND, 30, None),
    "one evening reading": ([(21.0, 30)], 30, None),
    "noon": (SOUND[:7], 18, PART),
    "still rising at four": (SOUND[:11], 29, PART),
    "a winter's day": (hourly(9, 1, 3, 5, 7, 8, 8.5, 8.6), 8.6, None),
    "yesterday's total before dawn": ([*hourly(3, 45, 45), *SOUND], 30, None),
    "only yesterday's total and the evening's": ([(3.0, 45), (21.0, 12)], 12, None),
    "asleep at 0": ([*SOUND, *hourly(19, 0, 0)], 30, None),
    "asleep, and last seen at noon": ([(12.0, 18), (22.0, 0)], 18, PART),
    "cleared by a trip at noon": ([*SOUND[:7], *hourly(13, 0, 0, 0, 0)], 18, None),
    "no answer once": ([*SOUND[:5], (10.5, 0), *SOUND[5:]], 30, None),
    "a spike": ([*SOUND[:5], (10.5, 6553.5), *SOUND[5:]], 30, None),
    "a reset": ([*SOUND[:7], *hourly(13, 3, 6, 8, 10, 11, 11.2)], 29.2, None),
    "a reset between distant readings": ([(9.0, 6), (12.0, 18), (21.0, 5)], 23, PART),
    "duplicates": ([*SOUND[:7], *SOUND[:7], *SOUND[:7]], 18, PART),
    "0 all day": (hourly(6, *[0] * 14), 0, None),
    "0 at night": ([(23.0, 0)], 0, PART),
    "yesterday's total all day": (hourly(4, *[45] * 16), 0, None),
    "yesterday's total, and then 0": (hourly(4, 45, 45, *[0] * 14), 0, None),
    "a dead namesake": ([*SOUND, *((hour + 0.5, 0) for hour, _ in SOUND)], 30, BAD),
}


@pytest.mark.parametrize(("readings", "kwh", "doubt"), TIMED.values(), ids=TIMED)
def test_a_day_in_any_order(days_of, readings, kwh, doubt):
    rows = days_of(readings)
    assert rows.select("gaag", "doubt_code").rows() == [(kwh, doubt)]
    assert days_of(readings[::-1]).drop("number").equals(rows.drop("number"))


@pytest.mark.parametrize(
    ("readings", "kwh", "doubt"),
    [
        ([18], 18, PART),
        ([3, 18, 18], 18, PART),
        ([45, 45, 0, 3, 18, 30, 30, 30], 30, None),
        ([3, 18, 30, 0], 30, None),
        ([30, 30, 30, 25, 18, 3], 30, None),
        ([20, 28, 0, 3, 18, 18, 18], 18, PART),
    ],
)
def test_a_day_with_no_times(days_of, readings, kwh, doubt):
    assert days_of(readings).select("gaag", "doubt_code").rows() == [(kwh, doubt)]


def test_with_no_times_a_schedule_shows_that_a_day_is_over(days_of):
    assert days_of([30], [28], [29], [0])["doubt_code"].to_list() == [PART, PART, None, None]
    day = [0, 3, 18, 30, 30, 30]
    assert days_of(day, day, [0] * 6, [0] * 2)["doubt_code"].to_list() == [None, None, None, PART]


def test_a_turbines_day_ends_at_midnight(days_of):
    rows = days_of([(1.0, 5), (21.0, 90)], [(1.0, 5), (23.5, 95)], der_type="wind")
    assert rows["doubt_code"].to_list() == [PART, None]


def test_0_at_night_is_a_dead_day_if_the_counter_used_to_keep_its_total(days_of):
    assert days_of([(21.0, 30)], [(21.0, 0)])["doubt_code"].to_list() == [None, None]
    assert days_of([*SOUND, (21.0, 0)], [(21.0, 0)])["doubt_code"].to_list() == [None, PART]


def test_a_total_that_stays_from_day_to_day_is_in_doubt(days_of):
    assert days_of([(21.0, 30.4)], [(21.0, 30.4)])["doubt_code"].to_list() == [None, BAD]
    assert days_of([(21.0, 30)], [(21.0, 30)])["doubt_code"].to_list() == [None, None]


@pytest.mark.parametrize(
    ("figures", "known", "kwh"),
    [
        ([14200], {}, [None]),
        ([0], {}, [0]),
        ([14200, 900, 35.5, 35], {"rated_kw": 5}, [14.2, 0.9, 0.0355, 0.035]),
        ([14, 2], {"rated_kw": 5}, [14, 2]),
        ([142, 1420], {"rated_kw": 5}, [None, None]),
        ([1420, 35.5], {"rated_kw": 5}, [None, None]),
        ([14200.5, 35.5], {}, [None, None]),
        ([13100, 35.5], {"known_kwh": 14}, [13.1, 0.0355]),
        ([13], {"known_kwh": 14}, [13]),
        ([85.5, 120.3, 90], {}, [85.5, 120.3, 90]),
        ([35.5, 14200.5, 36.5], {}, [35.5, None, None]),
        ([*[14.5] * 7, 65535, 13.5], {}, [*[14.5] * 7, None, 13.5]),
        ([14200, *[35.5] * 40], {"rated_kw": 5}, [14.2, *[0.0355] * 40]),
    ],
)
def test_a_figure_with_no_unit(days_of, figures, known, kwh):
    rows = days_of(*([(21.0, figure)] for figure in figures), bare=True, **known)
    assert rows["gaag"].to_list() == kwh
    assert rows["abstained"].is_null().equals(rows["gaag"].is_not_null())


def test_a_mornings_few_wh_are_of_the_same_counter(days_of):
    rows = days_of([(6.0, 35.5), (12.0, 7000.5), (21.0, 14200.5)], bare=True, rated_kw=5)
    assert rows["gaag"].item() == 14.2005
    assert "taken to be in Wh" in rows["notes"].item()
