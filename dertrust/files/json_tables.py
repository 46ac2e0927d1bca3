"""Tables in JSON: one object a line, an array of objects, or such an array inside an object."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, repeat
from typing import Any

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.header import TEXT_COLUMN, unique_names
from dertrust.files.limits import MAX_JSON_CONTAINERS, MAX_NESTING, check_count
from dertrust.files.table import Table, kept_columns
from dertrust.files.text import with_line_feeds

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
# A comment, or the code fence that comes along when JSON is copied from a chat.
_REMARK = re.compile(r"^[ \t]*(?://|#|```).*", re.MULTILINE)
_LEAD = r"(?:\s*+(?://|#|```).*+)*+\s*+"
_OPENS_JSON = re.compile(_LEAD + r'(\{\s*["}]|\[\s*([{\[\]]|"[^\n]*"\s*[,\]]))')
_TWO_OBJECT_LINES = re.compile(_LEAD + r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
# Objects that share no keys would make a table of mostly nothing.
_MOST_COLUMNS = 500
_PART_ROWS = 20_000
# Not strict, so that a raw tab or line end may stand in a string.
_DECODER = json.JSONDecoder(strict=False)


def is_json(text: str) -> bool:
    return _OPENS_JSON.match(text) is not None


def is_json_array(text: str) -> bool:
    opening = _OPENS_JSON.match(text)
    return opening is not None and opening[1].startswith("[")


def is_json_lines(text: str) -> bool:
    return _TWO_OBJECT_LINES.match(text) is not None


def check_nesting(text: str) -> None:
    containers = text.count("{") + text.count("[")
    if containers > MAX_NESTING:
        check_count("objects and arrays in one JSON value", containers, MAX_JSON_CONTAINERS)
        brackets = re.sub(r"[^\[\]{}]+", "", _STRING.sub("", text))
        depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
        check_count("levels of nesting", max(depths, default=0), MAX_NESTING)


def json_lines_tables(blocks: Iterable[str], columns: Sequence[str] | None) -> Iterator[Table]:
    number = 0
    for block in blocks:
        objects, rows, texts, bad_rows = [], [], [], []
        for line in with_line_feeds(block).removesuffix("\n").split("\n"):
            number += 1
            if line and not line.isspace() and not _REMARK.match(line):
                try:
                    objects.append(_as_object(_parse(line)))
                except RefusedError as error:
                    bad_rows.append((number, str(error)))
                else:
                    rows.append(number)
                    texts.append(line)
        yield replace(_table(objects, rows, texts, columns), bad_rows=bad_rows)


def json_tables(text: str, columns: Sequence[str] | None) -> Iterator[Table]:
    """The longest array of objects in `text`, or the one object that it is."""
    root = _parse(_REMARK.sub("", text))
    items = root if isinstance(root, list) else max(_arrays(root), key=len, default=[root])
    around = _flatten(root) if isinstance(root, dict) and items != [root] else {}
    title = tuple(
        f"{key}: {json.dumps(value) if isinstance(value, list) else value}"
        for key, value in around.items()
        if value is not items
    )
    for start in range(0, max(1, len(items)), _PART_ROWS):
        objects, rows, bad_rows = [], [], []
        for number, item in enumerate(items[start : start + _PART_ROWS], start + 1):
            try:
                objects.append(_as_object(item))
                rows.append(number)
            except RefusedError as error:
                bad_rows.append((number, str(error)))
        texts = None if columns else [json.dumps(item, ensure_ascii=False) for item in objects]
        yield replace(_table(objects, rows, texts, columns), title=title, bad_rows=bad_rows)


def _parse(text: str) -> Any:
    check_nesting(text)
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        raise RefusedError(f"not valid JSON: {error}") from error


def _as_object(item: Any) -> dict[str, Any]:
    if isinstance(item, str):
        return {TEXT_COLUMN: item}
    if not isinstance(item, dict):
        raise RefusedError("not a JSON object")
    return item


def _arrays(node: Any) -> Iterator[list[Any]]:
    if isinstance(node, list) and node and isinstance(node[0], dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _arrays(child)


def _flatten(item: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in item.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _table(
    objects: list[dict[str, Any]],
    rows: list[int],
    texts: list[str] | None,
    columns: Sequence[str] | None,
) -> Table:
    flat = [_flatten(item) if dict in map(type, item.values()) else item for item in objects]
    counts = Counter(chain.from_iterable(flat))
    common = dict(counts.most_common(_MOST_COLUMNS))
    keys = [key for key in counts if columns or key in common]
    stacks = [tuple(key.split(".")) for key in keys]
    names = unique_names(keys, stacks)
    headers, key_of = dict(zip(names, stacks, strict=True)), dict(zip(names, keys, strict=True))
    cells = {
        name: _series([*map(dict.get, flat, repeat(key_of[name]))])
        for name in kept_columns(headers, columns)
    }
    return Table(
        cells=pl.DataFrame(cells),
        rows=pl.Series(rows, dtype=pl.Int64),
        headers=headers,
        texts=None if texts is None else _series(texts),
    )


def _series(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float}:
        try:
            return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64)
        except (OverflowError, TypeError):
            pass
    if kinds - {str}:
        values = [_as_text(value) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeEncodeError:
        # JSON can escape half of a surrogate pair, which is no character.
        return pl.Series([text and text.encode(errors="replace").decode() for text in values])


def _as_text(value: Any) -> str | None:
    if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", str(value)):
        # A stored 1.234 must not look like one written with a thousands separator.
        return f"{value}0"
    return value if value is None or isinstance(value, str) else json.dumps(value)
