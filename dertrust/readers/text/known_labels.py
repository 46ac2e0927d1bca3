"""Adds to the model's beliefs where a label or phrase is one whose meaning is known.

A known label only adds weight, since the model alone sees whether it stands under `yesterday` or
`consumption`. The two plainest ways to report a fault always count, so that no such unit vanishes.
"""

import re
from bisect import bisect_left

from dertrust.core.quantities import FAULT, QUANTITIES
from dertrust.parsing.states import FAULT_WORDS, NO_FAULT, NOT_OVER
from dertrust.readers.text.counters import makers_keys_before
from dertrust.readers.text.identity import TAG
from dertrust.readers.text.lexer import Lexed
from dertrust.readers.text.model import OUTPUTS, Logits

# About twelve times the odds. Outside this range of beliefs it would change nothing.
_WEIGHT, _REACH = 2.5, 4.0
_GAAG = OUTPUTS.index("gaag")
# A quantity's short name, as which a fleet's own label is shown too, can mean nothing else.
_WEIGHTS = {"availability": _WEIGHT} | dict.fromkeys(QUANTITIES, 3 * _WEIGHT)
_LABEL = re.compile(rf"({'|'.join(_WEIGHTS)})(?:[(\[].+[)\]])?[:=]")
_HEADING = re.compile(r":[ \t]*[\r\n{]")
_PLAIN_FAULT = re.compile(
    rf"(?im)^(?:status|state) *[:=] *(?P<status>{FAULT_WORDS})(?= *(?:\r?$|[-–,.;(]|since)).*"
    rf"|^(?:(?=(?:pv|wt|inv|der))(?:{TAG})[ :-]+(?:was |is |has been )?)?"
    rf"(?P<news>(?:{FAULT_WORDS}) all day)(?!.*(?:yesterday|maintenance|service|\?)).*"
)


def weigh_known_labels(text: str, lexed: Lexed, logits: Logits) -> None:
    """Changes `logits` in place."""
    words = lexed.words
    # Below a heading such as `Year to date:`, a label says too little.
    heading = _HEADING.search(text)
    end = heading.start() if heading else len(text)
    for value in lexed.values:
        at = value.position
        start = next(
            (i for i in range(at - 2, at - 6, -1) if i == 0 or i - 1 in lexed.indents), None
        )
        if (
            start is not None
            and value.start < end
            and (label := _LABEL.fullmatch("".join(words[start:at]).lower()))
        ):
            logits[at, OUTPUTS.index(label[1])] += _WEIGHTS[label[1]]
        elif abs(logits.item(at, _GAAG)) < _REACH and makers_keys_before(text, value.start):
            logits[at, _GAAG] += _WEIGHT
    for found in _PLAIN_FAULT.finditer(text):
        if re.search(NO_FAULT, found[0]) and not re.search(NOT_OVER, found[0]):
            continue
        span = found.span("status" if found["status"] else "news")
        first, last = (bisect_left(lexed.spans, (end, 0)) for end in span)
        logits[first:last, OUTPUTS.index(FAULT)] = _REACH
