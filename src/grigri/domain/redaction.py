"""Redaction: taking known secrets, and what looks like a password or a key, out of text.

A value is found as it is, line by line, and as base64, JSON, Python, a URL or a shell would write
it. A short one is found only as a whole word, and one of under four characters is not looked for.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

REDACTED = "<redacted>"
URL_PASSWORD = re.compile(r"://[^/\s:]{0,256}:([^/\s]{1,1024})@")

_SHORTEST = 4
_SHORTEST_INSIDE_WORDS = 8
_PIECE = 16
_SAMPLE = _PIECE // 2
_QUOTE = r"""(?:\\*["'])?"""  # escaped, in JSON that is inside JSON
_LOOKALIKES = (
    URL_PASSWORD,
    re.compile(
        rf"""(?:passw(?:or)?d|token|api.?key){_QUOTE}[ \t]*[=:][ \t]*{_QUOTE}([^\s"']+)""", re.I
    ),
    re.compile(
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?:.{0,16000}?PRIVATE KEY-----|.{0,4000}))", re.S
    ),
)


class Redactor:
    def __init__(self, values: Iterable[bytes], *, also_in_pieces: Iterable[bytes] = ()) -> None:
        """Pieces find what is left of a value in a message that was cut short or wrapped.

        They also let whoever chooses the text guess a value bit by bit, so they are only for
        values that the caller could read anyway.
        """
        cut = {form for value in also_in_pieces for form in _forms(value)}
        whole = {form for value in values for form in _forms(value)}
        self._wanted = whole | cut | {piece for form in cut for piece in _pieces(form)}

    def redact(self, texts: list[str]) -> list[str]:
        present = _present(self._wanted, "\n".join(texts))
        return [_blanked(text, _spans(text, present)) for text in texts]


def _forms(value: bytes) -> Iterator[str]:
    text = value.decode(errors="replace").strip()
    if len(text) < _SHORTEST:
        return
    yield from (text, json.dumps(text)[1:-1], repr(text)[1:-1], repr(value)[2:-1])
    yield from (quote(text), quote(text, safe=""), quote_plus(text), text.replace("'", r"'\''"))
    yield base64.b64encode(value).decode().rstrip("=")
    lines = (line.strip() for line in text.splitlines())
    yield from (line for line in lines if len(line) >= _SHORTEST_INSIDE_WORDS)


def _pieces(form: str) -> Iterator[str]:
    yield from (form[end - _PIECE : end] for end in range(_PIECE, len(form), _PIECE))
    yield form[-_PIECE:]


def _present(wanted: set[str], text: str) -> list[str]:
    """Samples of the text rule out nearly every long value, with no search for each."""
    samples = {text[start : start + _SAMPLE] for start in range(0, len(text), _SAMPLE)}

    def may_be_there(value: str) -> bool:
        return len(value) < _PIECE or any(value[n : n + _SAMPLE] in samples for n in range(_SAMPLE))

    return [value for value in wanted if may_be_there(value) and value in text]


def _spans(text: str, values: list[str]) -> Iterator[tuple[int, int]]:
    for pattern in _LOOKALIKES:
        yield from (match.span(1) for match in pattern.finditer(text))
    for value in values:
        start = -1
        while (start := text.find(value, start + 1)) >= 0:
            end = start + len(value)
            is_inside_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
            if len(value) >= _SHORTEST_INSIDE_WORDS or not is_inside_word:
                yield start, end


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Spans that overlap or touch become one."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*parts, text[done:]])
