"""A quick reader of flat YAML mappings of text, as `yaml.safe_dump` writes them for charm-helpers.

The agent's PyYAML is pure Python, and takes a character at a time. This takes a value at a time.
It gives what PyYAML would, or gives up: whatever it is not sure of is left to PyYAML.
"""

import re

_NULLS = {"", "~", "null", "Null", "NULL"}
_LONGEST_KEY = 1000
_UNUSUAL = "[^\n -~\xa0-\u2027\u202a-\ud7ff]"  # slow to compile, so left until it is used
_ENTRY_START = re.compile(r"\n(?=[^ \n])")
_NOT_PLAIN = re.compile(r"[ \n,\[\]{}#&*!|>%@`]|[-?:](?![^ \n])|---|\.\.\.")
_HEX = "[0-9a-fA-F]"
_UNKNOWN_ESCAPE = re.compile(
    rf'\\(?![0abtnvfre "N_LP\n]|x{_HEX}{{2}}|u{_HEX}{{4}}|U00(?:0{_HEX}|10){_HEX}{{4}})'
)
# YAML's escapes that Python spells in another way.
_ESCAPES = {'"': "x22", " ": "x20", "0": "x00", "e": "x1b", "N": "x85", "_": "xa0"}
_ESCAPES |= {"L": "u2028", "P": "u2029"}


def read_flat_mapping(text: str) -> dict[str, str] | None:
    """A scalar keeps its spelling, and null is empty. None: it is not such a mapping."""
    if re.search(_UNUSUAL, text):
        return None
    settings = {}
    for entry in _ENTRY_START.split(text):
        written_key, colon, written = entry.partition(": ")
        if not (colon and 0 < len(written_key) <= _LONGEST_KEY) or "\n" in written_key:
            return None
        key, written = _scalar(written_key.rstrip(" ")), written.rstrip(" \n")
        value = "" if written in _NULLS else _scalar(written)
        if key is None or value is None:
            return None
        settings[key] = value
    return settings


def _scalar(text: str) -> str | None:
    if text.startswith(("'", '"')):
        if len(text) < 2 or text[-1] != text[0]:
            return None
        return _single_quoted(text[1:-1]) if text[0] == "'" else _double_quoted(text[1:-1])
    if not text or _NOT_PLAIN.match(text) or text.endswith(":"):
        return None
    return None if ": " in text or ":\n" in text or " #" in text else _folded(text)


def _single_quoted(text: str) -> str | None:
    return None if "'" in text.replace("''", "") else _folded(text).replace("''", "'")


def _double_quoted(text: str) -> str | None:
    text = text.replace("\\\\", "\\x5c")  # From here on, every backslash starts an escape.
    if _UNKNOWN_ESCAPE.search(text):
        return None
    text = re.sub(r"\\\n *", "", text)
    for letter, spelling in _ESCAPES.items():
        text = text.replace(f"\\{letter}", f"\\{spelling}")
    if "\n" in text or '"' in text:
        return None
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape")


def _folded(text: str) -> str:
    """One line break is a space, and each further one is a line break."""
    if "\n" not in text:
        return text
    first, *middle, last = text.split("\n")
    lines = (first.rstrip(" "), *[line.strip(" ") for line in middle], last.lstrip(" "))
    return re.sub(r"\n(\n*)", lambda breaks: breaks[1] or " ", "\n".join(lines))
