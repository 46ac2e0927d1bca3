import json

import pytest

from dertrust.files.finding import input_file
from dertrust.readers.routing import Opener

READINGS = [
    {"time": f"2026-06-01 {hour:02}:{minute:02}", "power_kw": hour * 9.5, "wind_ms": 6.1}
    for hour in range(24)
    for minute in (0, 30)
]
READINGS_CSV = "time,power_kw,wind_ms\n" + "".join(
    ",".join(map(str, reading.values())) + "\n" for reading in READINGS
)


@pytest.fixture
def routed(save):
    """`document`, or for each row of a table `text` or `record`."""

    def route(name, content):
        return [
            kind
            for _, piece in Opener(name, {}).pieces(input_file(save(name, content)))
            for kind in (
                ["document"]
                if isinstance(piece, str)
                else ["text" if "text" in piece.frame else "record"] * piece.frame.height
            )
        ]

    return route


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"der_id": "A", "EG": 9, "GAAG": 8}'),
        ("a.json", '{"EG": 9, "GAAG": 8, "earlier": [{"EG": 7, "GAAG": 6}]}'),
        ("a.json", '{"id": "A", "tags": [{"tag": "EG", "value": 9}, {"tag": "SH", "value": 8}]}'),
        ("a.json", '{"der_id": "A", "alarms": [{"code": 1}], "EG": 9, "GA'),
        ("a.log", "2026-06-01 10:00:00,123,A,EG,9,kWh\n2026-06-01 10:00:01,456,A,GAAG,8,kWh\n"),
        ("a.log", "[10:00] EG: 1,200 kWh, SH: 9 h\n[10:01] GAAG: 1,100 kWh, FOH: 0 h\n"),
        ("a.csv", "time,tag,value\n2026-06-01 10:00,EG,9\n2026-06-01 10:00,GAAG,8\n"),
        ("a.csv", "Figure,June,May,Budget\nEG,9,8,7\nGAAG,8,7,7\nSH,5,5,5\n"),
        ("a.txt", "Hello,\n\nder_id,eg,gaag\nA,9,8\n\nSorry, GAAG should be 2 kWh.\n"),
        ("a.txt", "Hello,\n\nder_id,eg,gaag\nA,9,8\n\nCorrection: GAAG was 2 kWh.\n"),
        ("a.txt", "Dear all,\nit made 9 kWh, as expected.\nRegards, Operations\n"),
    ],
)
def test_one_document(routed, name, content):
    assert routed(name, content) == ["document"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'der_id,text\nA,"EG 9\nGAAG 8"\nB,EG 7\n'),
        ("a.csv", "text\nEG=9; GAAG=8\nEG=7; GAAG=6\n"),
        ("a.csv", "asset,Forecast,Yield,Run time\nA,9,8,7\nB,9,8,7\n"),
        ("a.jsonl", '{"unit": "A", "energy": {"eg": 9}}\n{"unit": "B", "energy": {"eg": 8}}\n'),
        ("a.json", '[{"forecastKwh": 9, "yieldKwh": 8}, {"forecastKwh": 7, "yieldKwh": 6}]'),
        ("a.json", '["EG: 9 kWh", "EG: 8 kWh"]'),
    ],
)
def test_a_document_a_row(routed, name, content):
    assert routed(name, content) == ["text", "text"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "June export\n\nder_id\teg\tgaag\tnote\nA\t9\t8\t\nB\t9\t8\t\n"),
        ("a.csv", "der_id,eg,gaag,text\nA,9,8,fine\nB,9,8,\n"),
        ("a.log", '{"EG": 9, "GAAG": 8}\n{"EG": 9, "GAAG": 7}\n'),
        ("a.json", '{"count": 2, "records": [{"EG": 9, "GAAG": 8}, {"EG": 9, "GAAG": 7}]}'),
    ],
)
def test_a_record_a_row(routed, name, content):
    assert routed(name, content) == ["record", "record"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", READINGS_CSV),
        ("a.txt", READINGS_CSV.replace(",", "\t")),
        ("a.json", json.dumps({"energy": {"values": READINGS}})),
        ("a.jsonl", "\n".join(map(json.dumps, READINGS))),
    ],
    ids=["csv", "tabs", "nested", "lines"],
)
def test_telemetry_never_reaches_the_reader(routed, scored, name, content):
    assert routed(name, content) == []
    _, (refusal,) = scored(name, content)
    assert "dertrust inspect" in refusal.cause
