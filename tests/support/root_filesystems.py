"""Tarballs for the local cloud: a real Debian 13, and tiny ones that only look like a system."""

import io
import os
import platform
import shutil
import tarfile
from pathlib import Path

from tests.support.cached_builds import cached, mmdebstrap
from tests.support.services import require

# cloud-init and NetworkManager are there to be kept from running. Should cloud-init run all the
# same, it has no datasource to ask.
_TRIXIE = [
    "--variant=minbase",
    "--include=systemd,systemd-sysv,python3,dbus,cloud-init,network-manager",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=force-unsafe-io",
    '--customize-hook=echo "datasource_list: [None]" > "$1/etc/cloud/cloud.cfg.d/99-tests.cfg"',
    "trixie",
]


def trixie_tarball():
    """Built once for each recipe, and kept between test runs."""
    require(shutil.which("mmdebstrap") and os.geteuid() == 0, "mmdebstrap and root")
    name = f"trixie-{platform.machine()}"
    return cached(name, _TRIXIE, lambda draft: mmdebstrap(_TRIXIE, draft), ".tar")


def entry(name, content=b"", **fields):
    member = tarfile.TarInfo(name)
    for key, value in {"size": len(content), **fields}.items():
        setattr(member, key, value)
    return member, content


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=str(target))


def tiny_tarball(*extra, without="", compression=""):
    """One that passes for tiny@1 with Python 3.12. A later entry replaces an earlier one."""
    entries = [
        entry("./var", type=tarfile.DIRTYPE, mode=0o755),
        link("./lib", "usr/lib"),
        entry("./usr/lib/os-release", b'ID=tiny\nVERSION_ID="1"\n'),
        link("./etc/os-release", "/usr/lib/os-release"),
        entry("./usr/lib/systemd/systemd", Path("/bin/sh").read_bytes()[:64]),
        entry("./usr/bin/python3.12"),
        link("./usr/bin/python3", "/usr/bin/python3.12"),
    ]
    kept = [each for each in entries if Path(each[0].name).name != without]
    whole = io.BytesIO()
    with tarfile.open(fileobj=whole, mode=f"w:{compression}") as archive:
        for member, content in (*kept, *extra):
            archive.addfile(member, io.BytesIO(content) if content else None)
    return whole.getvalue()


if __name__ == "__main__":  # To build it ahead of a test run, whose tests have a time limit.
    print(trixie_tarball())
