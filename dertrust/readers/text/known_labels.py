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
from dertrust.readers.text.identity import TAG
from dertrust.readers.text.lexer import Lexed
from dertrust.readers.text.model import OUTPUTS, Logits

# About twelve times the odds. Outside this range of beliefs it would change nothing.
_WEIGHT, _REACH = 2.5, 4.0
_UNDECIDED = -1.0
_GAAG, _RUNNING = OUTPUTS.index("gaag"), OUTPUTS.index(RUNNING)
# A quantity's short name, as which a fleet's own label is shown too, can mean nothing else.
_WEIGHTS = {"availability": _WEIGHT} | dict.fromkeys(QUANTITIES, 3 * _WEIGHT)
_LABEL = re.compile(rf"({'|'.join(_WEIGHTS)})(?:[(\[].+[)\]])?(?:[:=]|<cell>)")
# A smart plug counts its day under the same keys as an inverter, but has none of these words.
_OF_A_GENERATOR = re.compile(
    r"(?i:solar|yield|invert|onduleur|omvormer|wechselr|ertrag|mppt|string[\W_]?(?:\d|volt|curr))"
    r"|(?<![A-Za-z])(?i:pv|dc|pac)(?![a-z])"
)
_KEY_REACH, _ROW_REACH = 60, 200
_OPENING = re.compile(r"[A-Za-z]+(?:[ _][A-Za-z]+)*")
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
    _weigh_row_labels(text, lexed, logits)
    _weigh_day_counter(text, lexed, logits)
    for found in _PLAIN_FAULT.finditer(text):
        if re.search(NO_FAULT, found[0]) and not re.search(NOT_OVER, found[0]):
            continue
        span = found.span("status" if found["status"] else "news")
        first, last = (bisect_left(lexed.spans, (end, 0)) for end in span)
        logits[first:last, OUTPUTS.index(FAULT)] = _REACH


def _weigh_row_labels(text: str, lexed: Lexed, logits: Logits) -> None:
    """What the model already leans to is confirmed by a standard label that opens the line."""
    beliefs = logits[[value.position for value in lexed.values], : len(QUANTITIES)]
    for row, column in np.argwhere((beliefs > 0) & (beliefs < _REACH)).tolist():
        value = lexed.values[row]
        line = text[max(value.start - _ROW_REACH, 0) : value.start].rpartition("\n")[2]
        opening = _OPENING.search(line)
        if opening and label_key(opening[0]) in map(label_key, QUANTITIES[OUTPUTS[column]].labels):
            logits[value.position, column] += _WEIGHT


def _weigh_day_counter(text: str, lexed: Lexed, logits: Logits) -> None:
    """The likeliest yield gains weight if its key names the day's energy, in a generator's text."""
    beliefs = logits[[value.position for value in lexed.values], _GAAG]
    if not beliefs.size or abs(beliefs.max()) >= _REACH:
        return
    value = lexed.values[int(beliefs.argmax())]
    key = text[max(value.start - _KEY_REACH, 0) : value.start].rstrip().rpartition("\n")[2]
    is_counter = logits.item(value.position, _RUNNING) > 0 and DAY_COUNTER_KEY.search(key)
    if is_counter and _OF_A_GENERATOR.search(text):
        logits[value.position, _GAAG] += _WEIGHT
