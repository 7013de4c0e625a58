"""Reads the live options out of a chain's text, and writes the text that changes one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rimlight._errors import Error
from rimlight._wire import Json

NUMERIC_TYPES = ("integer", "number", "level")


class LiveOption(NamedTuple):
    stage: str
    occurrence: int  # 2 for the chain's second stage of that name
    name: str
    text: str  # its value, as the chain has it or as the default
    is_numeric: bool  # it can be a plain number, though perhaps also "auto" or "99%"


def live_options(chain: str, stages: list[Json]) -> Iterator[LiveOption]:
    """`chain` is from the status, which has it with regular spacing but in any letter case."""
    by_name = {stage["name"].lower(): stage for stage in stages}
    seen = Counter[str]()
    for call in chain.split(" | "):
        word, *pairs = call.split(" ")
        given = {key.lower(): text for key, _, text in (pair.partition("=") for pair in pairs)}
        seen[word.lower()] += 1
        stage = by_name.get(word.lower(), {"options": []})  # the file of an own stage may be gone
        for option in stage["options"]:
            text = given.get(option["name"].lower(), option.get("default"))
            if option["live"] and text is not None:
                is_numeric = option["type"] in NUMERIC_TYPES
                yield LiveOption(
                    stage["name"], seen[word.lower()], option["name"], text, is_numeric
                )


def edit_text(option: LiveOption, value: float | str) -> str:
    """The text for `rimlight.set`. It has no character that could begin another option or stage."""
    text = value.strip() if isinstance(value, str) else repr(float(value)).removesuffix(".0")
    if not re.fullmatch(r"[\w.,%+-]{1,60000}", text):
        raise Error(
            f"{text[:64]!r} is not one value; use only letters, digits and . , % + - _, "
            "without spaces"
        )
    return f"{option.stage}:{option.occurrence}.{option.name}={text}"
