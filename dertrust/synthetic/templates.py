"""Loads the training text's data files, and keeps a share of each kind out of training."""

import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

CORPUS = Path(__file__).parent / "corpus"

Split = Literal["train", "calibration", "test"]
_HELD_OUT: dict[int, Split] = {0: "calibration", 1: "calibration", 2: "test"}
_SHARES = 32


@dataclass(frozen=True)
class Templates:
    # By kind, each with its language.
    documents: dict[str, list[tuple[str, str]]]
    sentences: list[str]
    labels: dict[str, list[str]]
    layouts: list[dict[str, Any]]
    groups: list[list[dict[str, Any]]]
    synonyms: list[list[str]]
    scopes: list[str]
    headings: dict[str, list[str]]
    amendments: dict[str, list[str]]
    names: dict[str, Any]
    cues: dict[str, str]


def split_of(template: str) -> Split:
    """By content, so that adding a template moves no other."""
    return _HELD_OUT.get(zlib.crc32(template.encode()) % _SHARES, "train")


@cache
def load_templates(split: Split) -> Templates:
    def share(templates: list[str]) -> list[str]:
        return [t for t in templates if t and split_of(t) == split] or templates[:1]

    labels, documents = _sections("labels"), defaultdict[str, list[tuple[str, str]]](list)
    for heading, texts in _sections("documents").items():
        kind, _, language = heading.partition(" ")
        documents[kind] += [(text, language or "en") for text in texts if split_of(text) == split]
    return Templates(
        documents=dict(documents),
        sentences=share([line for text in _texts("sentences") for line in text.splitlines()]),
        labels={name: share("\n".join(texts).splitlines()) for name, texts in labels.items()},
        layouts=[each for each in _yaml("layouts") if split == "train" or "several" not in each],
        groups=_yaml("groups"),
        synonyms=[line.split(" | ") for line in _lines("synonyms")],
        scopes=_lines("scopes"),
        headings=_yaml("headings"),
        amendments=_yaml("amendments"),
        names=_yaml("names"),
        cues=_yaml("cues"),
    )


def _yaml(name: str) -> Any:
    return yaml.safe_load((CORPUS / f"{name}.yaml").read_bytes())


def _lines(name: str) -> list[str]:
    lines = (CORPUS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _texts(folder: str) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted((CORPUS / folder).glob("*.txt"))]


def _sections(folder: str) -> dict[str, list[str]]:
    sections = defaultdict(list)
    for text in _texts(folder):
        _, *parts = re.split(r"^=== (\w+(?: \w+)?) *\n", text, flags=re.MULTILINE)
        for heading, body in zip(parts[::2], parts[1::2], strict=True):
            sections[heading].append(body.strip("\n"))
    return dict(sections)
