"""Python tracebacks, folded so that the charm's own frames fit in the record of a failure."""

import re

# Its "File" line, then the lines of source, which are indented further.
_LIBRARY_FRAME = r'  File "(?:[^"\n]*/charm/venv/|/usr/lib/python)[^\n]*\n(?:    [^\n]*\n)*'
_RUN = re.compile(rf'^(?:{_LIBRARY_FRAME})+(?=  File ")', re.MULTILINE)


def fold_libraries(text: str) -> str:
    """Each run of libraries' frames becomes one line. The frame that raised is kept."""
    return _RUN.sub(_note, text)


def _note(run: re.Match[str]) -> str:
    count = len(re.findall(r'^  File "', run[0], re.MULTILINE))
    return run[0] if count == 1 else f"  ({count} frames of libraries are in the log)\n"
