"""Where a charm runs, as manifest.yaml says it and in each of charmcraft.yaml's spellings."""

import contextlib
import re
from collections.abc import Iterable
from typing import Any

from grigri.charms.fields import Fields
from grigri.domain.bases import Base, base_of_series, parse_base
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

_ARCHITECTURES = ("all", "amd64", "arm64", "armhf", "i386", "ppc64el", "riscv64", "s390x")


@frozen
class Platform:
    base: Base
    architectures: tuple[str, ...] = ()  # empty: any


@frozen
class Target:
    """One archive that charmcraft would pack."""

    label: str  # the part of the file's name after the charm's
    platforms: tuple[Platform, ...]
    name: str = ""  # its key under `platforms`, if it has one
    build_on: tuple[Base, ...] = ()


def manifest_platforms(manifest: Fields) -> list[Platform]:
    return [_platform(spec) for spec in manifest.listed_sections("bases")]


def series_platforms(metadata: Fields) -> list[Platform]:
    """Old charms list releases that no cloud offers any more. One known series is enough."""
    named = metadata.texts("series")
    platforms = []
    for series in named:
        with contextlib.suppress(Invalid):
            platforms.append(Platform(base_of_series(series)))
    if named and not platforms:
        raise metadata.invalid(f"unknown series {quoted(named[0])}", cure="add one such as noble")
    return platforms


def manifest_of(platforms: Iterable[Platform]) -> dict[str, Any]:
    bases = [
        {
            "name": platform.base.name,
            "channel": platform.base.channel,
            "architectures": list(platform.architectures or ["all"]),
        }
        for platform in dict.fromkeys(platforms)
    ]
    return {"bases": bases}


def charmcraft_targets(project: Fields, host_arch: str) -> list[Target]:
    if project.has("bases"):
        return [_bases_target(spec, host_arch) for spec in project.listed_sections("bases")]
    base = _base(project, project.text("base")) if project.has("base") else None
    platforms = project.section("platforms")
    if base and not platforms.raw:
        return [Target(host_arch, (Platform(base),))]
    return [_platforms_target(label, spec, base) for label, spec in platforms.sections()]


def _bases_target(spec: Fields, host_arch: str) -> Target:
    """An entry of `bases`. One that names no architecture is named for the host's."""
    run_on = spec.listed_sections("run-on") or spec.listed_sections("build-on") or [spec]
    platforms = tuple(_platform(each) for each in run_on)
    labels = (
        "-".join((each.base.name, each.base.channel, *(said.texts("architectures") or [host_arch])))
        for each, said in zip(platforms, run_on, strict=True)
    )
    build_on = tuple(_platform(each).base for each in spec.listed_sections("build-on"))
    return Target("_".join(labels), platforms, build_on=build_on)


def _platforms_target(label: str, spec: Fields, base: Base | None) -> Target:
    """An entry of `platforms`: `amd64:`, `ubuntu@22.04:amd64:`, or any label with `build-for`."""
    if not re.fullmatch(r"[\w@.:+-]{1,100}", label):
        raise spec.invalid("invalid platform name")
    platforms = []
    for build_for in spec.texts("build-for") or [label]:
        named, _, arch = build_for.rpartition(":")
        own_base = _base(spec, named) if named else base
        if own_base is None:
            raise spec.invalid("no base is named", cure="add a line like base: ubuntu@24.04")
        platforms.append(Platform(own_base, _architectures(spec, [arch])))
    return Target(label.replace(":", "-"), tuple(platforms), label)


def _platform(spec: Fields) -> Platform:
    channel = spec.raw.get("channel")
    # Unquoted, 24.10 reaches here as the number 24.1.
    release = f"{channel:.2f}" if isinstance(channel, float) else spec.prose("channel")
    base = _base(spec, f"{spec.required_text('name')}@{release}")
    return Platform(base, _architectures(spec, spec.texts("architectures")))


def _base(spec: Fields, text: str) -> Base:
    try:
        return parse_base(text)
    except Invalid as error:
        raise spec.invalid(error.cause, cure=error.cure) from None


def _architectures(spec: Fields, names: list[str]) -> tuple[str, ...]:
    aliases = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el", "ppc64": "ppc64el"}
    names = [aliases.get(name, name) for name in names]
    for name in names:
        if name not in _ARCHITECTURES:
            cure = f"use {', '.join(_ARCHITECTURES)}"
            raise spec.invalid(f"unknown architecture {quoted(name)}", cure=cure)
    return () if "all" in names else tuple(names)
