from types import SimpleNamespace

from dertrust.pipeline.nightly.notification import note_on_run


def note_after(headline, before):
    run = SimpleNamespace(note=before)
    task = SimpleNamespace(update_dagrun_note=lambda note: setattr(run, "note", note))
    note_on_run(headline, {"dag_run": run, "ti": task})
    return run.note


def test_a_headline_replaces_an_earlier_one_and_keeps_what_a_person_wrote():
    failed = note_after("Night of 2026-06-02 FAILED: no feed", "Rerun after the outage")
    done = note_after("Night of 2026-06-02 done", failed)
    assert done == "Night of 2026-06-02 done\n\nRerun after the outage"


def test_a_persons_long_note_is_not_cut_for_the_headline():
    assert note_after("Night of 2026-06-02 done", "x" * 990) == "x" * 990


def test_a_files_name_is_no_markup():
    assert note_after("![a](b) <c>", None) == r"!\[a\](b) \<c\>"
