"""`json.loads` and a compact `json.dumps`, by the C functions behind them.

Importing `json` imports `re`, which takes longer than all the rest that `status` does.
"""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class _Defaults:
    """What the scanner reads from a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def loads(data: bytes) -> Any:
    try:
        text = data.decode()
        value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError):  # The last, if `json` is not imported yet.
        pass
    import json  # It allows white space around the value, and says what is wrong.

    return json.loads(data)


def dumps(value: object) -> str:
    encode = make_encoder({}, _refuse, encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
