"""Other people's text, made safe to show. Most of it is plain, and needs no import of `re`."""

MAX_CELL_LENGTH = 120

_ESCAPE_CODE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,512}(?:\x07|\x1b\\)"
_CAUSE = r"(?i:error|fail|cannot|denied|refused|exceed|invalid|not found|no such|unable)"


def printable(text: str) -> str:
    """Without escape codes, and with no control character but newline and tab."""
    if text.isprintable():
        return text
    import re

    text = re.sub(_ESCAPE_CODE, "", text).replace("\r\n", "\n").replace("\r", "\n")
    return "".join(c if c.isprintable() or c in "\n\t" else " " * c.isspace() for c in text)


def one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(printable(text).split())


def abridged(message: str, limit: int = MAX_CELL_LENGTH) -> str:
    """One short line that keeps the message's start and its cause.

    The cause is taken to be the last line that speaks of a failure, or else the message's end.
    """
    whole = one_line(message)
    if len(whole) <= limit:
        return whole
    import re

    lines = [" ".join(line.split()) for line in printable(message).splitlines()]
    cause = next((line for line in reversed(lines[1:]) if re.search(_CAUSE, line)), None)
    if cause is None:
        return _both_ends(whole, limit)
    start = whole[: max(limit // 3, limit - len(cause) - 3)]
    return f"{start} … {_both_ends(cause, limit - len(start) - 3)}"


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _both_ends(line: str, limit: int) -> str:
    if len(line) <= limit:
        return line
    kept = limit - 3
    return f"{line[: kept // 2]} … {line[-(kept - kept // 2) :]}"
