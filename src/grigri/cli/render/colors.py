"""The colours of states and log levels."""

import re

BOLD, RED, GREEN, YELLOW, CYAN = "1", "31", "32", "33", "36"

_STATES = {
    GREEN: "active idle started running executing joined available attached INFO",
    YELLOW: "allocating lost maintenance pending rebooting stopped unknown waiting WARNING",
    RED: "blocked down error failed terminated broken suspended ERROR CRITICAL",
}
_COLOR_OF = {state: color for color, states in _STATES.items() for state in states.split()}
_KEYS = {
    "json": r'"(?:[^"\\]|\\.)*"(?P<colon>:)?',
    "yaml": r"(?m)^ *(?:- )?[\w./-]+(?P<colon>:)(?= |$)",
}


def paint(text: str, color: str | None) -> str:
    return f"\x1b[{color}m{text}\x1b[0m" if color and text else text


def color_of(state: str) -> str | None:
    return _COLOR_OF.get(state)


def highlight_keys(text: str, format_name: str) -> str:
    return re.sub(_KEYS[format_name], lambda m: paint(m[0], m["colon"] and CYAN), text)
