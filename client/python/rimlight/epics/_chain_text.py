"""Reads the live options and the columns out of a chain's text, and writes changes of options."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rimlight._errors import Error
from rimlight._wire import Json

NUMERIC_TYPES = ("integer", "number", "level")
VALUE_BYTES = 60_000  # so that an edit stays within the 64 KiB of a chain


class LiveOption(NamedTuple):
    stage: str
    occurrence: int  # 2 for the chain's second stage of that name
    name: str
    text: str  # its value, as the chain has it or as the default
    is_numeric: bool  # it can be a plain number, though perhaps also "auto" or "99%"


def _calls(chain: str, stages: list[Json]) -> Iterator[tuple[Json, dict[str, str]]]:
    """Each stage of a chain, with the options that the chain gives it.

    `chain` is from the status, which has it with regular spacing but in any letter case.
    """
    by_name = {stage["name"].lower(): stage for stage in stages}
    for call in chain.split(" | "):
        word, *pairs = call.split(" ")
        # The file of an own stage may be gone.
        stage = by_name.get(word.lower(), {"name": word, "options": []})
        yield stage, {key.lower(): text for key, _, text in (p.partition("=") for p in pairs)}


def expected_header(chain: str, stages: list[Json]) -> Json:
    """The keys `columns` and `unit` as the chain's results will have them. Images have neither."""
    *_, (stage, given) = _calls(chain, stages)
    if "columns" not in stage:
        return {}
    unit = re.split(r"[\d.]", given.get("pixel", ""))[-1]
    return {"columns": stage["columns"], **({"unit": unit} if unit else {})}


def live_options(chain: str, stages: list[Json]) -> Iterator[LiveOption]:
    seen = Counter[str]()
    for stage, given in _calls(chain, stages):
        seen[stage["name"]] += 1
        for option in stage["options"]:
            text = given.get(option["name"].lower(), option.get("default"))
            if option["live"] and text is not None:
                is_numeric = option["type"] in NUMERIC_TYPES
                yield LiveOption(
                    stage["name"], seen[stage["name"]], option["name"], text, is_numeric
                )


def edit_text(option: LiveOption, value: float | str) -> str:
    """The text for `rimlight.set`. It has no character that could begin another option or stage."""
    text = value.strip() if isinstance(value, str) else repr(float(value)).removesuffix(".0")
    if not re.fullmatch(r"[\w.,%+-]+", text) or len(text.encode()) > VALUE_BYTES:
        raise Error(
            f"{text[:64]!r} is not one value; use only letters, digits and . , % + - _, "
            "without spaces"
        )
    return f"{option.stage}:{option.occurrence}.{option.name}={text}"
