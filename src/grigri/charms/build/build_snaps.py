"""`build-snaps` without snapd: a snap is unpacked, and its programs run as they are.

That serves self-contained tools such as go, node and yq. One is downloaded only when a script
first calls it.
"""

import hashlib
import json
import os
import re
import shlex
from http import HTTPStatus

from grigri.charms.build.environment import Environment
from grigri.charms.build.sandbox import apt
from grigri.charms.build.sandbox.tools import is_provided, snap_name
from grigri.charms.documents import load_yaml
from grigri.charms.fields import Fields
from grigri.charms.layout import MAX_UNPACKED_BYTES
from grigri.charms.source import HOST_ARCH
from grigri.domain.charm_urls import RISKS
from grigri.domain.errors import Invalid, NotFound, Unavailable, failing_to, quoted

_STORE = "https://api.snapcraft.io"
_MOST_REPLY_BYTES = 2**24


def add(arguments: list[str], environment: Environment) -> None:
    """Do what `snap install` would. A name may be followed by /CHANNEL, as in `build-snaps`."""
    text = " ".join(arguments)
    chosen = re.search(rf"--channel[= ](\S+)|--({'|'.join(RISKS)})\b", text)
    for snap in re.sub(r"--channel \S+|--\S+", "", text).split():
        name = snap_name(snap)
        channel = (chosen[1] or chosen[2]) if chosen else snap.partition("/")[2]
        if not is_provided(name) and not (environment.work / f".{name}.snap").exists():
            with failing_to(f"get the snap {quoted(name)}"):
                _download(name, channel, environment)
                _unpack(name, environment)


def _download(name: str, channel: str, environment: Environment) -> None:
    from grigri import downloads

    environment.context.progress(f"Downloading the snap {name}")
    url, digest = _released(name, channel)
    file = environment.work / f".{name}.snap"
    file.unlink(missing_ok=True)
    downloads.download(url, file, most_bytes=MAX_UNPACKED_BYTES, advanced=lambda *_: None)
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha3_384").hexdigest() != digest:
            raise Invalid("its download does not match its hash", cure="try again")


def _released(name: str, channel: str) -> tuple[str, str]:
    """The URL and hash of the snap in a channel, or else in the nearest more stable one."""
    from grigri import downloads

    words = channel.split("/")
    risk = next((word for word in words if word in RISKS), "stable")
    track = words[0] if words[0] not in ("", *RISKS) else "latest"
    url = f"{os.environ.get('SNAPPY_FORCE_API_URL', _STORE).rstrip('/')}/v2/snaps/info/{name}"
    status, body = downloads.request(
        "GET",
        url,
        most_bytes=_MOST_REPLY_BYTES,
        headers={"Snap-Device-Series": "16"},
        params={"architecture": HOST_ARCH, "fields": "download"},
    )
    if status != HTTPStatus.OK:
        raise downloads.refusal(url, status)
    try:
        releases = {
            each["channel"]["risk"]: (each["download"]["url"], each["download"]["sha3-384"])
            for each in json.loads(body)["channel-map"]
            if each["channel"]["track"] == track
        }
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Unavailable(
            f"{downloads.shown(url)} does not answer as the snap store does"
        ) from None
    for each in RISKS[RISKS.index(risk) :: -1]:
        if each in releases:
            return releases[each]
    raise NotFound(f"it has no release in {quoted(f'{track}/{risk}')} for {HOST_ARCH}")


def _unpack(name: str, environment: Environment) -> None:
    if environment.run(apt.list_missing(["squashfs-tools"])):
        environment.run_apt(apt.install(["squashfs-tools"]))
    top = f"/snap/{name}/current"
    described = environment.run(
        f"mkdir -p /snap/bin /snap/{name}\n"
        f"unsquashfs -no-xattrs -d {top} ~/.{name}.snap >/dev/null\n"
        f"cat {top}/meta/snap.yaml"
    )
    apps = Fields(load_yaml(described, source="snap.yaml"), "snap.yaml").section("apps")
    for app, spec in apps.sections():
        program = f'#!/bin/sh\nexport SNAP={top}\nexec $SNAP/{spec.required_text("command")} "$@"\n'
        for alias in {snap_name(app.lower()), f"{name}.{snap_name(app.lower())}"}:
            path = f"/snap/bin/{alias}"
            environment.run(f"printf %s {shlex.quote(program)} >{path}; chmod +x {path}")
