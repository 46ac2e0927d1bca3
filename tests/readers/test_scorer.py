import gzip
import json
import os

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.bundle import open_bundle
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import find_files
from dertrust.pipeline.scorer import Scorer, all_rows
from dertrust.readers import batcher
from dertrust.readers.tables import holds
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import with_logs

FIGURES = ("der_id", *QUANTITY_NAMES)


@pytest.fixture(scope="module")
def logs():
    rng = np.random.default_rng(3)
    units = fleet_units(12, rng)
    logs = pl.concat([with_logs(units[:6], "json", rng), with_logs(units[6:], "scada", rng)])
    return logs.cast(dict.fromkeys(QUANTITY_NAMES, pl.Float64))


def test_every_container_gives_the_same_figures(logs, save, tmp_path, score_paths):
    for number, text in enumerate(logs["text"]):
        save(f"folder/{number:02}.log", text)
    texts = logs.select("text")
    texts.write_parquet(tmp_path / "texts.parquet")
    texts.write_excel(tmp_path / "texts.xlsx")
    save("texts.csv", texts.write_csv())
    save("texts.jsonl.gz", gzip.compress(texts.write_ndjson().encode()))
    save("figures.json", logs.select(FIGURES).write_json())
    for path in tmp_path.iterdir():
        rows, refusals = score_paths(path)
        assert not refusals
        assert rows.schema == ROW_SCHEMA
        assert_frame_equal(rows.select(FIGURES), logs.select(FIGURES))


def test_small_batches_change_no_row_and_no_refusal(logs, save, tmp_path, score_paths, monkeypatch):
    save("a.log", logs["text"][7])
    save("b.jsonl", pl.DataFrame({"text": ["hello"] * 4 + [*logs["text"], ""]}).write_ndjson())
    save("c.csv", logs.select(FIGURES).write_csv())
    save("d.txt", "Dear all, the canteen is closed.")
    rows, refusals = score_paths(tmp_path)
    assert [refusal.row for refusal in refusals] == [1, 2, 3, 4, 17, None]
    for module in (holds, batcher):
        monkeypatch.setattr(module, "PIECE_ROWS", 3)
    batches = list(Scorer(open_bundle()).score_files(find_files([tmp_path])[0]))
    assert len(batches) > 5
    assert_frame_equal(all_rows(batches)[0], rows)
    assert all_rows(batches)[1] == refusals


def test_bad_files_are_refused_by_name_and_the_rest_is_scored(
    logs, save, tmp_path, score_paths, rng
):
    save("good.json", logs["text"][0])
    causes = {
        save("empty.log", ""): "empty",
        save("noise.json", rng.bytes(2000)): "binary",
        save("recipe.txt", "Take 3 eggs and 200 g of flour. Bake for 40 minutes."): "no record",
        save("shop.csv", "item,price\napple,3\npear,4\n"): "no record",
        save("people.jsonl", '{"name": "a"}\n{"name": "b"}\n'): "no record",
        save("header.csv", "der_id,eg,gaag\n"): "no record",
        save("cut.json", '[{"EG": 9}, {"EG"'): "not valid JSON",
        save("deep.json", '{"a":' * 500 + "1" + "}" * 500): "nesting",
    }
    rows, refusals = score_paths(tmp_path)
    assert rows["der_id"].to_list() == [logs["der_id"][0]]
    found = {refusal.source: refusal.cause for refusal in refusals}
    assert len(refusals) == len(causes)
    for path, cause in causes.items():
        assert cause in found[str(path)]


def test_a_der_id_column_wins_over_the_text(logs):
    documents = pl.DataFrame({"der_id": ["mine", None], "id": [1, 2], "text": logs["text"][:2]})
    rows = Scorer(open_bundle(), model_name="v9").score_documents(documents)
    assert rows["der_id"].to_list() == ["mine", logs["der_id"][1]]
    assert set(rows["model"]) == {"v9"}


def test_evidence_points_into_the_text_with_its_line_ends(logs, scored):
    text = logs["text"][7].replace("\n", "\r\n")
    rows, _ = scored("a.log", text.encode("utf-16"))
    span = json.loads(rows["evidence"][0])["sh"]
    assert float(text[span["start"] : span["end"]].split()[0]) == logs["sh"][7]


def test_a_file_name_that_is_not_utf8_is_scored(logs, scored):
    rows, _ = scored(os.fsdecode(b"s\xfcd.json"), logs["text"][0])
    assert rows["source"][0].endswith("s\ufffdd.json")


def test_fleet_sources_become_days_and_the_fleets_own_files_are_passed_over(
    logs, save, tmp_path, score_paths
):
    readings = (f"2026-06-01 {hour:02}:00,{500 + hour},{8 + hour / 50}\n" for hour in range(24))
    save("t1.csv", "time,power,wind\n" + "".join(readings))
    save("curve.csv", "wind_speed_ms,power_kw\n0,0\n8,500\n16,1000\n")
    save("a.json", logs["text"][0])
    fleet = save(
        "fleet.yaml",
        "sources:\n- {files: t*.csv, der_type: wind, der_id: T1, time: {column: time, zone: UTC},\n"
        "   power: {column: power, unit: kW}, wind_speed: {column: wind, unit: m/s},\n"
        "   power_curve: curve.csv}\n",
    )
    rows, refusals = score_paths(tmp_path, fleet=fleet)
    assert not refusals
    assert rows.select("der_id", "reader", "gaag").row(1) == ("T1", "telemetry", 12_276)
