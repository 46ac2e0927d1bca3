"""What devices and people write, each text scored as a file of its own, beside two other readers.

A stated figure is a truth for which abstaining is not accepted. A value is right within 0.1% of an
accepted one, and any other value is wrong. The other readers are asked only for `gaag`.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.markdown_table import header, row
from benchmarks.options import Options
from dertrust.bundle import open_bundle
from dertrust.core.quantities import QUANTITY_NAMES, UNIT_FACTORS
from dertrust.parsing.units import find_unit
from dertrust.pipeline.score import score_inputs
from dertrust.pipeline.scorer import Scorer, all_rows
from dertrust.readers.text.accuracy import TOLERANCE

LANGUAGE_MODEL = "google/flan-t5-base"
# If it is allowed to answer "unknown", it gives no figure at all.
QUESTION = "{}\n\nHow much energy was generated in the period reported? Give the number and unit."
_LONGEST_PROMPT = 4000
_FIGURE = r"(\d[\d,]*(?:\.\d+)?) ?([kmg]?wh)?"
_KEYWORDS = (
    r"(?:(?:today|daily|day)[ _.-]?(?:energy|yield|generation|production|pv|wh)\w*"
    rf"|(?:energy|yield|generation|production|pv|wh|hours|\be)[ _.-]?(?:today|daily|day)\w*)"
    rf"\W{{1,8}}(?:value\W{{1,4}})?{_FIGURE}",
    rf"(?:generated|produced|made|yield|generation|production|output)\b[^\d\n]{{0,25}}{_FIGURE}",
)

Labelled = dict[str, Any]
# The records that a reader finds in a text.
Read = Callable[[str], list[dict[str, Any]]]


def measure(options: Options) -> Iterator[str]:
    if not options.field_texts:
        yield "\nNot measured: name a file with --field-texts."
        return
    texts = [json.loads(line) for line in options.field_texts.read_bytes().splitlines()]
    yield f"\n{len(texts)} texts ({options.field_texts.name})."
    yield header(
        *("Reader", "Stated figures read", "Of those, `gaag`", "Wrong values"),
        *("Unrelated texts with a record", "Failing units `untrusted`", "Failing units `trusted`"),
        "Sound units `untrusted`",
    )
    readers: dict[str, Read] = {
        "dertrust": partial(by_dertrust, Scorer(open_bundle())),
        "keyword regex": by_keywords,
        LANGUAGE_MODEL: _by_model(),
    }
    for name, read in readers.items():
        n = sum((outcomes(text, read(text["text"])) for text in texts), Counter[str]())
        judges = name == "dertrust"
        yield row(
            *(name, f"{n['read']} of {n['stated']}", f"{n['read gaag']} of {n['stated gaag']}"),
            *(str(n["wrong"]), f"{n['unrelated record']} of {n['unrelated']}"),
            *(
                f"{n[f'{state} {verdict}']} of {n[state]}" if judges else ""
                for state, verdict in (
                    ("failing", "untrusted"),
                    ("failing", "trusted"),
                    ("sound", "untrusted"),
                )
            ),
        )


def outcomes(text: Labelled, records: list[dict[str, Any]]) -> Counter[str]:
    """What to count of one text. Only its first record can be right, and any can be wrong."""
    found = ["unrelated", *["unrelated record"][: len(records)]] * (text["kind"] == "unrelated")
    if state := text.get("state"):
        verdicts = {record.get("verdict") for record in records}
        worst = (
            "untrusted" if "untrusted" in verdicts else "trusted" if "trusted" in verdicts else ""
        )
        found += [state, f"{state} {worst}"]
    for name in () if text.get("several") else QUANTITY_NAMES:
        accepted = [text["truth"].get(name), *text.get("also_ok", {}).get(name, ())]
        values = [record.get(name) for record in records]
        right = [
            any(a is not None and math.isclose(value, a, rel_tol=TOLERANCE) for a in accepted)
            for value in values
            if value is not None
        ]
        found += ["wrong"] * right.count(False)
        if None not in accepted:
            is_read = bool(values) and values[0] is not None and right[0]
            found += ["stated", f"stated {name}", *["read", f"read {name}"] * is_read]
    return Counter(found)


def by_dertrust(scorer: Scorer, text: str) -> list[dict[str, Any]]:
    path = Path("text.json" if text.lstrip().startswith(("{", "[{")) else "text.txt")
    path.write_text(text, encoding="utf-8")
    return all_rows(score_inputs([path], scorer, None))[0].to_dicts()


def by_keywords(text: str) -> list[dict[str, Any]]:
    return _as_records(next(filter(None, (re.search(k, text, re.I) for k in _KEYWORDS)), None))


def _by_model() -> Read:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(LANGUAGE_MODEL)

    def read(text: str) -> list[dict[str, Any]]:
        prompt = tokenizer(QUESTION.format(text[:_LONGEST_PROMPT]), return_tensors="pt")
        answer = tokenizer.decode(model.generate(**prompt, max_new_tokens=12)[0], True)
        return _as_records(re.search(_FIGURE, str(answer), re.I))

    return read


def _as_records(figure: re.Match[str] | None) -> list[dict[str, Any]]:
    """A figure with no unit is taken as kWh."""
    if figure is None:
        return []
    factor = UNIT_FACTORS["energy"][find_unit(figure[2] or "kWh") or "kWh"]
    return [{"gaag": float(figure[1].replace(",", "")) * factor}]
