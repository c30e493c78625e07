"""Bases: an operating system and its release, such as ubuntu@24.04."""

import re

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

_SERIES = {
    "trusty": "ubuntu@14.04",
    "xenial": "ubuntu@16.04",
    "bionic": "ubuntu@18.04",
    "focal": "ubuntu@20.04",
    "groovy": "ubuntu@20.10",
    "hirsute": "ubuntu@21.04",
    "impish": "ubuntu@21.10",
    "jammy": "ubuntu@22.04",
    "kinetic": "ubuntu@22.10",
    "lunar": "ubuntu@23.04",
    "mantic": "ubuntu@23.10",
    "noble": "ubuntu@24.04",
    "oracular": "ubuntu@24.10",
    "plucky": "ubuntu@25.04",
    "questing": "ubuntu@25.10",
    "resolute": "ubuntu@26.04",
    "bullseye": "debian@11",
    "bookworm": "debian@12",
    "trixie": "debian@13",
}

_PYTHON = {
    "ubuntu@14.04": "3.4",
    "ubuntu@16.04": "3.5",
    "ubuntu@18.04": "3.6",
    "ubuntu@20.04": "3.8",
    "ubuntu@20.10": "3.8",
    "ubuntu@21.04": "3.9",
    "ubuntu@21.10": "3.9",
    "ubuntu@22.04": "3.10",
    "ubuntu@22.10": "3.10",
    "ubuntu@23.04": "3.11",
    "ubuntu@23.10": "3.11",
    "ubuntu@24.04": "3.12",
    "ubuntu@24.10": "3.12",
    "ubuntu@25.04": "3.13",
    "ubuntu@25.10": "3.13",
    "ubuntu@26.04": "3.14",
    "debian@11": "3.9",
    "debian@12": "3.11",
    "debian@13": "3.13",
}


@frozen
class Base:
    name: str
    channel: str

    def __str__(self) -> str:
        return f"{self.name}@{self.channel}"

    @property
    def series(self) -> str | None:
        return next((series for series, base in _SERIES.items() if base == str(self)), None)

    @property
    def python(self) -> str | None:
        """The minor version of the release's own python3, where it is known."""
        return _PYTHON.get(str(self))


DEFAULT_BASE = Base("ubuntu", "24.04")


@frozen
class SnapObstacle:
    """Why a cloud's machines cannot run snaps."""

    cause: str
    command: str  # that fixes it on the controller's host, if one does
    outlasts_reboot: bool  # in the machines that exist by then


@frozen
class Runtime:
    """What a machine really runs when a base is asked for."""

    base: Base
    python: str | None
    arch: str
    cure: str | None = None  # how to get the base that was asked for, if this stands in for it
    stands_in: bool = False  # it is a host's own system, which is run where there is no image
    can_download: bool = False  # the base that was asked for has an official image
    needs_image: bool = False  # its own image is yet to be downloaded
    snap_obstacle: SnapObstacle | None = None


def parse_base(text: str) -> Base:
    """Read "ubuntu@24.04". A risk such as "/stable" is dropped."""
    pattern = r"([a-z][a-z0-9-]{0,31})@([a-z0-9][a-z0-9.]{0,31})(?:/[a-z]{1,16})?"
    if match := re.fullmatch(pattern, text.strip().lower()):
        return Base(match[1], match[2])
    raise Invalid(f"invalid base {quoted(text)}", cure="write it like ubuntu@24.04")


def base_of_series(series: str) -> Base:
    if base := _SERIES.get(series.strip().lower()):
        return parse_base(base)
    raise Invalid(f"unknown series {quoted(series)}", cure="name a base, like ubuntu@24.04")


def juju_arch(machine: str) -> str:
    """Juju's name for what `uname -m` prints."""
    return {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}.get(machine, machine)
