from pathlib import Path

import pytest

from dertrust.cli.main import main
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.pipeline.nightly.summary import mark_told, summarise
from dertrust.pipeline.nightly.wording import summary_text
from dertrust.store import Store


def names(summary, section):
    return [line["der_id"] for line in summary[section]]


def test_it_tells_who_turned_whose_standing_moved_and_who_fell_silent(
    deliver, save, night, monkeypatch
):
    for day in range(1, 14):
        deliver("sound", day), deliver("failing", day), deliver("quiet", day)
        deliver("long-dead", day, output=0)
    assert night(14)["standing_changes"] == []
    deliver("sound", 14), deliver("failing", 14, output=100), deliver("long-dead", 14, output=0)
    save("drop/junk.txt", "nothing")
    # The DERs are then judged in three shares.
    monkeypatch.setattr("dertrust.pipeline.standings.ROWS_AT_ONCE", 20)
    summary = night(15)
    assert summary == Store("store").summary()
    assert names(summary, "newly_untrusted") == ["failing"]
    assert "roductivity" in summary["newly_untrusted"][0]["reason"]
    assert {"der_id": "sound", "before": "provisional", "after": "trusted"}.items() <= summary[
        "standing_changes"
    ][-1].items()
    assert summary["silent"] == [{"der_id": "quiet", "last_seen": "2026-06-13"}]
    titles = [line for line in summary_text(summary).splitlines() if line.endswith(")")]
    sections = ["New", "Still", "Turned", "Changes", "Silent", "Refused"]
    assert [title.split()[0] for title in titles] == sections


def test_a_der_stays_listed_as_silent_long_after_its_rows_have_left_the_window(
    deliver, save, night
):
    deliver("quiet", 1)
    night()
    for day in ("2026-10-01", "2026-12-01"):
        save(f"drop/{day}.csv", f"der_id,period,eg,gaag\nother,{day},100,90\n")
        assert names(night(), "silent") == ["quiet"]
    assert night(fleet=save("fleet.yaml", "ders: {quiet: {retired: true}}"))["silent"] == []


def test_when_nothing_comes_the_whole_fleet_falls_silent(deliver, night):
    deliver("A", 1)
    assert night(2)["silent"] == night(2)["silent"] == []
    assert names(night(3), "silent") == ["A"]


def test_repeating_an_old_summary_changes_nothing(deliver, plan, night):
    deliver("A", 1)
    planned = plan()
    score_shard(planned, 0)
    first = summarise(planned)
    mark_told(planned)
    deliver("A", 2, output=0)
    score_shard(plan(3), 0)
    assert summarise(planned) == first
    second = night(3)
    assert summarise(planned) == first == Store("store").summary(planned.run)
    mark_told(planned)
    assert Store("store").summary() == second
    assert (names(second, "newly_untrusted"), names(night(3), "newly_untrusted")) == (["A"], [])


def test_the_rows_of_a_run_that_is_overtaken_are_still_news(deliver, plan, night):
    path = deliver("A", 1, output=0)
    slow = plan()
    path.rename("aside.json")
    night()
    Path("aside.json").rename(path)
    score_shard(slow, 0)
    assert names(night(), "newly_untrusted") == ["A"]


def test_it_says_how_to_settle_accounts_that_disagree(deliver, save, night):
    save("drop/south/A.json", deliver("A", 1).read_text().replace("950", "0"))
    text = summary_text(night())
    assert "Accounts that disagree, of which the worse counts (1)" in text
    assert "drop/south/A.json" in text and "give each its site" in text


def test_a_missing_file_of_an_old_month_fails_the_night_and_the_rest_is_stored(
    deliver, save, night
):
    deliver("A", 1), save("drop/old.csv", "der_id,date,eg,gaag\nA,2020-01-01,9,9\n")
    night()
    lost = next(Path("store/scores").glob("2020-01*"))
    lost.unlink()
    deliver("A", 2)
    summary = night(3)
    assert (summary["records"], summary["problems"]) == (1, [f"{lost.absolute()} is missing"])


@pytest.mark.parametrize("summarised", [False, True])
def test_the_news_of_a_killed_run_is_told_by_the_next_and_only_once(
    deliver, plan, night, summarised
):
    deliver("A", 1, output=0)
    killed = plan()
    score_shard(killed, 0)
    if summarised:
        summarise(killed)
    assert names(night(), "newly_untrusted") == ["A"]
    assert night()["newly_untrusted"] == []


def test_the_command_prints_the_summary_and_writes_the_report(save, capsys):
    save("drop/a.csv", 'der_id,period,eg,gaag\n"A\x1b[2J",2026-06-01,100,1\n')
    assert main(["nightly", "drop", "--out", "store"]) == 0
    assert "A\\x1b[2J on 2026-06-01" in capsys.readouterr().out
    assert Path("store/report.html").stat().st_size
    save("drop/b.json", "")
    assert main(["nightly", "drop", "--out", "store"]) == 1
    capsys.readouterr()
    assert main(["refused", "store"]) == 0
    assert "b.json: " in capsys.readouterr().out
