from dertrust.platform.registry.gate import behind_champion, below_floors

CHAMPION = {
    "varied/email": {"fields_right": 0.90, "fields_wrong": 0.010},
    "varied/report": {"fields_right": 0.88, "fields_wrong": 0.010},
}


def changed(name, **figures):
    return CHAMPION | {name: CHAMPION[name] | figures}


def test_a_gain_on_one_slice_does_not_excuse_a_loss_on_another(gate):
    figures = changed("varied/email", fields_right=0.85) | {
        "varied/report": {"fields_right": 1.0, "fields_wrong": 0.0}
    }
    assert list(behind_champion(figures, CHAMPION, gate.tolerance)) == [
        "varied/email: fields_right is 0.8500, against the champion's 0.9000"
    ]


def test_a_loss_of_exactly_the_tolerance_passes(gate):
    figures = changed("varied/email", fields_right=0.90 - gate.tolerance.varied.fields_right)
    assert list(behind_champion(figures, CHAMPION, gate.tolerance)) == []


def test_more_wrong_fields_are_a_loss_and_fewer_are_not(gate):
    more, fewer = (changed("varied/email", fields_wrong=share) for share in (0.05, 0.0))
    assert len(list(behind_champion(more, CHAMPION, gate.tolerance))) == 1
    assert list(behind_champion(fewer, CHAMPION, gate.tolerance)) == []


def test_the_floors_hold_whatever_the_champion_scores(gate):
    assert list(below_floors(CHAMPION, gate.floors)) == []
    for figures in ({"fields_right": 0.1}, {"fields_wrong": 0.5}, {"fields_right": float("nan")}):
        (reason,) = below_floors(changed("varied/report", **figures), gate.floors)
        assert reason.startswith("varied/report: fields_")
