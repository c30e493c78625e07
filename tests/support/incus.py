"""Debian 13's Incus, installed by mmdebstrap once, for `lxd_server` to run in LXD's place."""

import platform

from tests.support.cached_builds import cached, mmdebstrap

_RECIPE = [
    "--variant=minbase",
    "--include=incus-base,dnsmasq-base,nftables,iproute2",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=force-unsafe-io",
    "trixie",
]


def incus_usr():
    """A folder to mount over /usr, where the daemon finds its programs and libraries."""
    name = f"incus-{platform.machine()}"
    return cached(name, _RECIPE, lambda draft: mmdebstrap(_RECIPE, draft)) / "usr"


if __name__ == "__main__":  # To build it ahead of a test run, whose tests have a time limit.
    print(incus_usr())
