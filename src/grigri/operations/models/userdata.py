"""Reading the text of cloudinit-userdata."""

from functools import lru_cache

from grigri.charms.documents import load_yaml
from grigri.domain.errors import Invalid
from grigri.domain.userdata import UserData, parse_userdata

MAX_USERDATA_BYTES = 256 * 2**10

_SOURCE = "the value"


@lru_cache(maxsize=32)
def read_userdata(text: str) -> UserData:
    """The result is shared between callers, who must not change it."""
    data = text.encode(errors="surrogatepass")
    if len(data) > MAX_USERDATA_BYTES:
        raise Invalid(f"{_SOURCE} is larger than the limit of {MAX_USERDATA_BYTES // 2**10} KiB")
    document = load_yaml(data, source=_SOURCE)
    return parse_userdata(document, load_yaml(data, source=_SOURCE, as_written=True))
