"""Charm URLs and channels: how a user names a charm in a store."""

import re

from grigri.domain.bases import Base, base_of_series
from grigri.domain.charm import Origin
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

ARCHITECTURES = ("amd64", "arm64", "ppc64el", "riscv64", "s390x")
RISKS = ("stable", "candidate", "beta", "edge")

_URL = re.compile(
    r"(?:(?P<scheme>ch|cs):)?(?:~(?P<owner>[a-z0-9][a-z0-9.+-]*)/)?"
    rf"(?:(?P<arch>{'|'.join(ARCHITECTURES)})/)?(?:(?P<series>[a-z]+)/)?"
    r"(?P<name>[a-z][a-z0-9-]*?)(?:-(?P<revision>[0-9]{1,9}))?"
)
_CHANNEL = re.compile(rf"(?:([\w.-]+)/)?({'|'.join(RISKS)})(?:/([\w.-]+))?|([\w.-]+)", re.ASCII)


@frozen
class CharmUrl:
    name: str
    base: Base | None = None
    revision: int | None = None
    arch: str | None = None
    retired: bool = False  # it names the old charm store


@frozen
class Channel:
    track: str = ""  # empty: the charm's default track
    risk: str = "stable"
    branch: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.track, self.risk, self.branch)))

    def follows(self, other: "Channel") -> bool:
        """A channel with no release of its own serves that of a safer one on its track."""
        return self.track == other.track and RISKS.index(other.risk) <= RISKS.index(self.risk)


def parse_charm_url(text: str) -> CharmUrl:
    match = _URL.fullmatch(text) if len(text) <= 200 else None
    if not match:
        raise Invalid(
            f"{quoted(text)} is not a charm's name or an existing path",
            cure="write it like mysql, ch:mysql or ./mysql.charm",
        )
    series = match["series"]
    return CharmUrl(
        # Charmhub took over a user's charms under names that begin with the user's.
        name=f"{match['owner']}-{match['name']}" if match["owner"] else match["name"],
        base=base_of_series(series) if series and series != "bundle" else None,
        revision=int(match["revision"]) if match["revision"] else None,
        arch=match["arch"],
        retired=match["scheme"] == "cs",
    )


def origin_of(url: str, channel: str) -> Origin | None:
    """For the URL of a model's charm. None if it is local."""
    if not url.startswith("ch:"):
        return None
    parsed = parse_charm_url(url)
    return Origin(parsed.name, parsed.revision or 0, channel, parsed.arch or "")


def parse_channel(text: str) -> Channel:
    if match := _CHANNEL.fullmatch(text):
        return Channel(match[1] or match[4] or "", match[2] or "stable", match[3] or "")
    raise Invalid(f"invalid channel {quoted(text)}", cure="write it like stable or 14/edge")
