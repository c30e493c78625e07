"""The URL of an offer: [controller:][owner/]model.offer[:endpoint]."""

import re

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import check_application, check_model

_URL = re.compile(
    r"(?:(?P<controller>[^:/\s]+):)?(?:(?P<owner>[^:/\s]+)/)?"
    r"(?P<model>[^:/.]+)\.(?P<offer>[^:/.]+)(?::(?P<endpoint>[^:/.]+))?"
)


@frozen
class OfferUrl:
    controller: str  # empty: the caller's
    owner: str  # empty: the caller
    model: str
    offer: str
    endpoint: str = ""

    def __str__(self) -> str:
        """The offer alone, without its controller or an endpoint."""
        return f"{self.owner}/{self.model}.{self.offer}".removeprefix("/")


def is_offer_url(word: str) -> bool:
    """Whether a word is meant as one. No application or endpoint has a dot in its name."""
    return "." in word


def parse_offer_url(text: str, *, with_endpoint: bool = False) -> OfferUrl:
    match = _URL.fullmatch(text)
    if not match:
        raise Invalid(
            f"invalid offer URL {quoted(text)}", cure="write it like prod.mysql or admin/prod.mysql"
        )
    url = OfferUrl(**match.groupdict(""))
    check_model(url.model)
    check_application(url.offer)
    if url.endpoint and not with_endpoint:
        raise Invalid(f"the offer URL {quoted(text)} should not include an endpoint")
    return url
