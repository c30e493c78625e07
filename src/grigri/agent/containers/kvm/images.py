"""The disk image for a guest's base, fetched once and checked against its published hash.

Guests' disks are overlays of it, so an image in the cache is whole and is never replaced.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from grigri.agent.containers.kvm.server import Server
from grigri.agent.containers.programs import run
from grigri.domain.bases import Base
from grigri.domain.errors import GrigriError, Invalid, NotFound, Unavailable, failing_to
from grigri.domain.frozen import frozen
from grigri.domain.lxd_config import UBUNTU_IMAGES
from grigri.durable import replacing

DEBIAN_IMAGES = "https://cloud.debian.org/images/cloud"

_MOST_BYTES = 16 << 30
_CURE = "set container-image-metadata-url to a simplestreams server that has its disk1.img"


@frozen
class _Listing:
    path: str
    algorithm: str
    digest: str


def find_image(
    cache: Path, base: Base, arch: str, config: Mapping[str, Any], progress: Callable[[str], None]
) -> Path:
    url, look_up = str(config["container-image-metadata-url"]), _in_simplestreams
    if not url and base.name == "debian" and base.series:
        url, look_up = DEBIAN_IMAGES, _in_debian_listing
    elif not url and base.name != "ubuntu":
        raise NotFound(f"its host knows no image of {base}", cure=_CURE)
    try:
        server = Server(url or UBUNTU_IMAGES, config)
        source = hashlib.sha256(server.url.encode()).hexdigest()[:8]
        image = cache / f"{base.name}-{base.channel}-{arch}-{source}.qcow2"
        if not image.exists():
            what = f"the image for {base} from {server.host}"
            progress(f"fetching {what}")
            with failing_to(f"fetch {what}"):
                _fetch(server, look_up(server, base, arch), image)
    except GrigriError as error:
        error.cure = _CURE
        raise
    return image


def size_of(image: Path) -> int:
    """As a guest sees it. Refuses an image that would show its guest other files of the host."""
    facts = json.loads(run(["qemu-img", "info", "-U", "-f", "qcow2", "--output=json", str(image)]))
    if "backing-filename" in facts or "data-file" in facts["format-specific"]["data"]:
        raise Invalid("the image depends on another file")
    return int(facts["virtual-size"])


def _in_simplestreams(server: Server, base: Base, arch: str) -> _Listing:
    try:
        found = dict(_disks(server, base, arch))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Invalid("what the server lists is not simplestreams data") from None
    if not found:
        raise NotFound(f"the server lists none for {arch}")
    return found[max(found)]


def _disks(server: Server, base: Base, arch: str) -> Iterator[tuple[str, _Listing]]:
    """Each with its version, which is a date."""
    index = json.loads(server.document("streams/v1/index.json"))["index"]
    for stream in (each for each in index.values() if each["datatype"] == "image-downloads"):
        for product in json.loads(server.document(stream["path"]))["products"].values():
            release = Base(product.get("os", "ubuntu").lower(), product.get("version"))
            if (release, product.get("arch")) == (base, arch):
                yield from (
                    (name, _Listing(item["path"], "sha256", item["sha256"].lower()))
                    for name, version in product["versions"].items()
                    for item in version["items"].values()
                    if item["ftype"] == "disk1.img"
                )


def _in_debian_listing(server: Server, base: Base, arch: str) -> _Listing:
    folder, name = f"{base.series}/latest", f"debian-{base.channel}-genericcloud-{arch}.qcow2"
    sums = server.document(f"{folder}/SHA512SUMS").decode(errors="replace")
    if not (listed := re.search(rf"([0-9a-f]{{128}}) [ *]{re.escape(name)}\s*$", sums, re.M)):
        raise NotFound(f"the server lists none for {arch}")
    return _Listing(f"{folder}/{name}", "sha512", listed[1])


def _fetch(server: Server, listing: _Listing, image: Path) -> None:
    image.parent.mkdir(parents=True, exist_ok=True)
    draft, digest = image.with_name("draft"), hashlib.new(listing.algorithm)
    try:
        with replacing(image, 0o644, draft=draft) as file:
            for chunk in server.chunks(listing.path, _MOST_BYTES):
                digest.update(chunk)
                file.write(chunk)
            file.flush()
            if digest.hexdigest() != listing.digest:  # as when a mirror is being updated
                raise Unavailable(f"{listing.path} does not match its published hash")
            size_of(draft)
    except OSError as error:
        raise GrigriError(f"cannot store it: {error.strerror}") from None
