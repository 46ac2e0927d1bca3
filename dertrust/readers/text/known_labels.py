"""Adds to the model's beliefs where a label or phrase is one whose meaning is known.

A known label only adds weight, since the model alone sees whether it stands under `yesterday` or
`consumption`. The two plainest ways to report a fault always count, so that no such unit vanishes.
"""

import re
from bisect import bisect_left

import numpy as np

from dertrust.core.quantities import FAULT, QUANTITIES, RUNNING, label_key
from dertrust.parsing.states import FAULT_WORDS, NO_FAULT, NOT_OVER
from dertrust.readers.text.counters import DAY_COUNTER_KEY, makers_keys_before
from dertrust.readers.text.identity import INVERTER, TAG
from dertrust.readers.text.lexer import Lexed
from dertrust.readers.text.model import OUTPUTS, Logits

# About twelve times the odds. Outside this range of beliefs it would change nothing.
_WEIGHT, _REACH = 2.5, 4.0
_UNDECIDED, _DOUBTED = -1.0, -2.0
_GAAG, _RUNNING = OUTPUTS.index("gaag"), OUTPUTS.index(RUNNING)
# A quantity's short name, as which a fleet's own label is shown too, can mean nothing else.
_WEIGHTS = {"availability": _WEIGHT} | dict.fromkeys(QUANTITIES, 3 * _WEIGHT)
_LABEL = re.compile(rf"({'|'.join(_WEIGHTS)})(?:[(\[].+[)\]]|[kmg]?wh|h|min)?(?:[:=]|<cell>)")
# A smart plug counts its day under the same keys as an inverter, but has none of these words.
_OF_A_GENERATOR = re.compile(
    rf"(?i:solar|yield|{INVERTER}|ertrag|mppt|string[\W_]?(?:\d|volt|curr))"
    r"|(?<![A-Za-z])(?i:pv|dc|pac)(?![a-z])"
)
_KEY_REACH, _ROW_REACH = 60, 200
_OPENING = re.compile(r"[A-Za-z]+(?:[ _][A-Za-z]+)*")
_ABBREVIATION = re.compile(r"(?<![\w.])([A-Z]{2}\w*)[:= ]+$")
_STANDARD_LABELS = [set(map(label_key, quantity.labels)) for quantity in QUANTITIES.values()]
_HEADING = re.compile(r"(?i):[ \t]*[\r\n{]|forecast|tomorrow|\bnext\b|to.date|\b[ym]td\b")
_PLAIN_FAULT = re.compile(
    rf"(?im)^(?:status|state) *[:=] *(?P<status>{FAULT_WORDS})(?= *(?:\r?$|[-–,.;(]|since)).*"
    rf"|^(?:(?=(?:pv|wt|inv|der))(?:{TAG})[ :-]+(?:was |is |has been )?)?"
    rf"(?P<news>(?:{FAULT_WORDS}) all day)(?!.*(?:yesterday|maintenance|service|\?)).*"
)


def weigh_known_labels(text: str, lexed: Lexed, logits: Logits) -> None:
    """Changes `logits` in place."""
    words = lexed.words
    # Below `Yesterday:`, `Forecast` or the like, a label counts only if the model is undecided.
    heading = _HEADING.search(text)
    end = heading.start() if heading else len(text)
    openers = ("<column>", "{", ",") if text.lstrip().startswith("{") else ("<column>",)

    def starts_field(at: int) -> bool:
        return at == 0 or (at > 0 and (at - 1 in lexed.indents or words[at - 1] in openers))

    for value in lexed.values:
        at = value.position
        start = next((i for i in range(at - 2, at - 6, -1) if starts_field(i)), at)
        if label := _LABEL.fullmatch("".join(words[start:at]).lower()):
            column = OUTPUTS.index(label[1])
            if value.start < end or logits.item(at, column) > _UNDECIDED:
                # The model tends to take a table's first row for an earlier period's.
                logits[at, column] += _WEIGHTS[label[1]] + _WEIGHT * (words[at - 1] == "<cell>")
        elif abs(logits.item(at, _GAAG)) < _REACH and makers_keys_before(text, value.start):
            logits[at, _GAAG] += _WEIGHT
    _weigh_standard_labels(text, lexed, logits)
    _weigh_day_counter(text, lexed, logits)
    for found in _PLAIN_FAULT.finditer(text):
        if re.search(NO_FAULT, found[0]) and not re.search(NOT_OVER, found[0]):
            continue
        span = found.span("status" if found["status"] else "news")
        first, last = (bisect_left(lexed.spans, (end, 0)) for end in span)
        logits[first:last, OUTPUTS.index(FAULT)] = _REACH


def _weigh_standard_labels(text: str, lexed: Lexed, logits: Logits) -> None:
    """A standard label confirms what the model leans to, if it opens the line. An abbreviation such
    as `GAAG`, just before the figure, also settles what the model doubts."""
    beliefs = logits[[value.position for value in lexed.values], : len(QUANTITIES)]
    for row, column in np.argwhere((beliefs > _DOUBTED) & (beliefs < _REACH)).tolist():
        value, labels = lexed.values[row], _STANDARD_LABELS[column]
        line = text[max(value.start - _ROW_REACH, 0) : value.start].rpartition("\n")[2]
        opening, abbreviation = _OPENING.search(line), _ABBREVIATION.search(line)
        if abbreviation and label_key(abbreviation[1]) in labels:
            logits[value.position, column] += 2 * _WEIGHT
        elif opening and label_key(opening[0]) in labels and beliefs[row, column] > 0:
            logits[value.position, column] += _WEIGHT


def _weigh_day_counter(text: str, lexed: Lexed, logits: Logits) -> None:
    """The likeliest yield gains weight if its key names the day's energy, in a generator's text."""
    beliefs = logits[[value.position for value in lexed.values], _GAAG]
    if not beliefs.size or abs(beliefs.max()) >= _REACH:
        return
    value = lexed.values[int(beliefs.argmax())]
    if logits.item(value.position, _RUNNING) <= 0:
        return
    key = text[max(value.start - _KEY_REACH, 0) : value.start].rstrip().rpartition("\n")[2]
    if DAY_COUNTER_KEY.search(key) and _OF_A_GENERATOR.search(text):
        logits[value.position, _GAAG] += _WEIGHT
    # Smart plugs and meters are far commoner in the training text than among a fleet's files.
    if logits.item(value.position, _GAAG) > 0:
        logits[value.position, _GAAG] += _WEIGHT
