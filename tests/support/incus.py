"""Debian 13's Incus, installed by mmdebstrap once, for `lxd_server` to run in LXD's place."""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

_RECIPE = [
    "--variant=minbase",
    "--include=incus-base,dnsmasq-base,nftables,iproute2",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=force-unsafe-io",
    "trixie",
]


def incus_usr():
    """A folder to mount over /usr, where the daemon finds its programs and libraries."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "grigri-tests")
    cache.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(repr(_RECIPE).encode()).hexdigest()[:12]
    root = cache / f"incus-{platform.machine()}-{key}"
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            shutil.rmtree(draft := root.with_suffix(".draft"), ignore_errors=True)
            command = ["unshare", "--mount", "mmdebstrap", *_RECIPE, draft]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-4000:]
            draft.rename(root)
    return root / "usr"


if __name__ == "__main__":  # To build it ahead of a test run, whose tests have a time limit.
    print(incus_usr())
