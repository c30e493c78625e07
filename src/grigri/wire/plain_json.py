"""`json.loads` and a compact `json.dumps`, by the C functions behind them.

Importing `json` imports `re`, which takes longer than all the rest that `status` does. Those
functions are private to Python, so at any failure `json` takes over: it copes, or says why not.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    """What the scanner reads from a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def loads(data: bytes) -> Any:
    try:
        text = data.decode()
        value, end = _json.make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(data)


def dumps(value: object) -> str:
    try:
        encode = _json.make_encoder(
            markers={},
            default=None,  # type: ignore[arg-type]
            encoder=_json.encode_basestring_ascii,
            indent=None,
            key_separator=":",
            item_separator=",",
            sort_keys=False,
            skipkeys=False,
            allow_nan=True,
        )
        return "".join(encode(value, 0))
    except Exception:
        pass
    import json

    return json.dumps(value, separators=(",", ":"))
