"""Keeping what identifies people out of models and outputs, though a study's spreadsheet may hold it."""

import re
from collections.abc import Iterable, Mapping

from ...errors import InputError
from .covariates import NUMBER, text_of

# A heading tells of an identifier by one of these words, unless it also names a measure, as "patient age" does.
TELLING = re.compile(
    r"\b(\w*name|(patient|subject|case|study|pat|sub|p|u)?id|mrn|nhs|ssn|accession|record|initials"
    r"|patient|subject|participant|person|case|birth\w*|born|dob|date|address|zip|postcode|phone|email)\b"
)
MEASURE = re.compile(r"\b(age|sex|gender|\w*weight|height|group|type|status)\b")
VOLUME = re.compile(r"\b(volume|vol|icv|tiv|mm3)\b")  # the one measure that is often a long whole number
LONG_NUMBER = re.compile(r"\d{6,}|\d{1,4}([-./])\d{1,2}\1\d{1,4}.*")  # a record's number, or a date
CASES_PER_GROUP = 3  # text with fewer to each value is names or notes


def without_identifiers(covariates: Mapping[str, Iterable[object]], count: int) -> dict[str, tuple[str, ...]]:
    """A column that could identify people goes. If its values repeat, as a subject's do, it stays as #1, #2 ..."""
    kept = {}
    for name, cells in covariates.items():
        texts = [text_of(cell) for cell in cells]
        if len(texts) != count:
            raise InputError(f"{name} has {len(texts)} values for {count} cases", "Give one for each case")
        keys = [text.casefold() for text in texts if text]
        if keys and not _identifies(name, keys):
            kept[name] = tuple(texts)
        elif len(set(keys)) < len(keys):
            kept[name] = coded(texts)
    return kept


def coded(texts: Iterable[str]) -> tuple[str, ...]:
    codes = {"": ""}
    return tuple(codes.setdefault(text.casefold(), f"#{len(codes)}") for text in texts)


def _identifies(heading: str, texts: list[str]) -> bool:
    distinct, words = set(texts), re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", heading).lower()
    if VOLUME.search(words) and all(map(NUMBER.fullmatch, distinct)):
        return False
    if all(map(LONG_NUMBER.fullmatch, distinct)):
        return True
    if len(distinct) <= 2 < len(texts):
        return False
    if TELLING.search(words) and not MEASURE.search(words):
        return True
    numbers = sum(bool(NUMBER.fullmatch(text)) and not LONG_NUMBER.fullmatch(text) for text in texts)
    return 2 * numbers <= len(texts) and CASES_PER_GROUP * len(distinct) > len(texts)
