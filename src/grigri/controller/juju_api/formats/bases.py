"""Bases as Juju's API carries them: a name, and a channel that may have a track and a risk."""

from grigri.controller.juju_api.params import Params
from grigri.domain.bases import Base, parse_base
from grigri.domain.documents import Json


class GivenBase(Params):
    name: str = ""
    channel: str = ""

    @property
    def text(self) -> str | None:
        """None if it names no release."""
        if not self.channel:
            return None
        return f"{self.name or 'ubuntu'}@{self.channel.removeprefix('latest/')}"


def base_document(base: Base | str) -> Json:
    base = parse_base(base) if isinstance(base, str) else base
    return {"name": base.name, "channel": f"{base.channel}/stable"}
