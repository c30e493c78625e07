"""LXD images. The host's own is used if it has one for the base; otherwise it is fetched once."""

import json
from collections.abc import Callable
from urllib.parse import urlsplit

from grigri.agent.containers.instances import host_arch, is_virtual_machine
from grigri.agent.containers.lxc import Lxc
from grigri.agent.containers.programs import DOWNLOAD_TIMEOUT
from grigri.domain.errors import GrigriError, NotFound, failing_to
from grigri.domain.lxd_config import UBUNTU_IMAGES, image_alias
from grigri.wire.view import ContainerView


def find_image(
    lxc: Lxc, container: ContainerView, server: str, progress: Callable[[str], None]
) -> str:
    """Returns its local alias, which is the one that Juju gives it."""
    base, arch, virtual = container.base, host_arch(), is_virtual_machine(container)
    alias = image_alias(base, arch, virtual=virtual)
    if any(each["name"] == alias for each in lxc.every("images/aliases")):
        return alias
    cure = f"import one on the host with the alias {alias}, or set container-image-metadata-url"
    ubuntu = base.name == "ubuntu"
    if not (server or ubuntu):
        raise NotFound(f"its host has no image for {base}", cure=cure)
    source = {
        "type": "image",
        "mode": "pull",
        "protocol": "simplestreams",
        "server": server or UBUNTU_IMAGES,
        "alias": f"{base.channel}/{arch}" if ubuntu else f"{base.name}/{base.channel}/cloud/{arch}",
        "image_type": "virtual-machine" if virtual else "container",
    }
    what = f"the image for {base} from {urlsplit(source['server']).hostname}"
    progress(f"fetching {what}")
    request = json.dumps({"source": source, "aliases": [{"name": alias}], "auto_update": True})
    try:
        with failing_to(f"fetch {what}"):
            lxc(
                "query",
                "--wait",
                "-X",
                "POST",
                "-d",
                request,
                "/1.0/images",
                timeout=DOWNLOAD_TIMEOUT,
            )
    except GrigriError as error:
        error.cure = cure
        raise
    return alias
