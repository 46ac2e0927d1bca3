import base64
import gzip
import json
import re

import pytest

from dertrust.fleet.file import Fleet
from dertrust.report.redaction import WITHHELD


def everything_in(path):
    """All that a recipient could read, unpacked, but for the plotting library."""
    block = re.compile(r'<script type="application/gzip" id="([\w-]+)">([^<]*)</script>')

    def unpacked(match):
        return "" if match[1] == "plotly" else gzip.decompress(base64.b64decode(match[2])).decode()

    return block.sub(unpacked, path.read_text(encoding="utf-8"))


def evidence(excerpt):
    return json.dumps({"gaag": {"excerpt": excerpt, "confidence": 1.0}})


def test_one_ders_page_holds_nothing_of_the_others(store_of, records, report_of):
    def log(der_id, ago, source, excerpt):
        fields = {"reader": "slm", "source": source, "evidence": evidence(excerpt)}
        return records(der_id, "weak", ago=ago, **fields)

    store = store_of(
        log("Alder", 0, "/drop/rival-plc/own.txt", "Alder made 450 kWh"),
        log("Alder", 1, "both.txt", "one made 450 kWh and the other 77123"),
        log("Birch-2", 1, "both.txt", "one made 450 kWh and the other 77123"),
        log("Alder", 2, "alder_and_birch_2.txt", "450 kWh, less than BIRCH-2 with its 66123"),
        records("Cedar", "outage", eg=55123),
    )
    page = everything_in(report_of(store, der_id="Alder"))
    assert "Alder made 450 kWh" in page
    assert "own.txt" in page
    assert re.findall(r"birch|cedar|rival|77123|66123|55123", page, re.IGNORECASE) == []


@pytest.mark.parametrize(
    ("own", "other", "excerpt", "is_kept"),
    [
        ("T10", "T1", "T10 made 450", True),
        ("T1-B", "T1", "T1-B made 450", True),
        ("T1", "T1-B", "T1 made 450, unlike T1-B", False),
        ("north/T1", "south/T1", "T1 made 450", True),
        ("north/T1", "north/T2", "T1 made 450, unlike T2", False),
        ("7", "450", "7 made 450", True),
        ("WTG-04", "WTG-05", "WTG4 made 450, unlike WTG05", False),
        ("WT-04", "WT-05", "it made 450, unlike Turbine 5", False),
        ("WT-04", "WT-05", "it made 450, unlike WTG09", False),
        ("WT-04", "WT-05", "Turbine 4 made 450", True),
        ("T2", "T1", "2026-06-01T01:00:00 T2 made 450", True),
        ("Alder", "Grün Hill", "450 kWh, unlike GrunHill", False),
        ("Alder", "Birch Hill", "Alder made 450 kWh, less than Birch Hi", False),
        ("Alder", "Birch Hill", "rch Hill made more than its 450 kWh", False),
    ],
)
def test_names_are_matched_whole(store_of, records, report_of, own, other, excerpt, is_kept):
    store = store_of(records(own, "weak", evidence=evidence(excerpt)), records(other, "sound"))
    page = everything_in(report_of(store, der_id=own))
    assert (excerpt in page, WITHHELD in page) == (is_kept, not is_kept)


def test_aliases_open_a_page_and_are_kept_off_the_others(store_of, records, report_of):
    ders = {"Alder": {"aliases": ["Top field"]}, "Birch": {"aliases": ["Old mill"]}, "Cedar": {}}
    unread = json.dumps({"foh": "the reader is unsure of 'OLD_MILL stood for 3 h'"})
    store = store_of(
        records("Alder", "sound", evidence=evidence("Top field made 970 kWh")),
        records("Alder", "sound", ago=1, evidence=evidence("970 kWh, as at Old Mill and Cedar")),
        records("Alder", "sound", ago=2, foh=None, abstained=unread),
        records("Alder", *["sound"] * 3, ago=3, doubt="Cedar sent it", doubt_code="bad_readings"),
        records("Birch", "sound"),
    )
    page = everything_in(report_of(store, Fleet.model_validate({"ders": ders}), "Top field"))
    assert "Top field made 970 kWh" in page
    assert "alues are missing for forced outage hours" in page
    assert re.findall(r"old.mill|birch|cedar", page, re.IGNORECASE) == []
