"""Small unsigned snaps, for `snap install --dangerous`. Each function writes FOLDER/NAME.snap.

Install `snapd_snap` and `base_snap` first, as snapd would else ask its store for them. `web_snap`
has a service, `web`, which is off until `snap start`. It serves the option `greeting` on the option
`port`, which must be a number. `snap run NAME.run COMMAND` runs a command under its confinement.
"""

import contextlib
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.support.services import require
from tests.support.ubuntu_image import noble_tarball

BASE = "core24"

# snap-confine mounts on these, and a base is read-only.
_MOUNT_POINTS = """
    dev etc home media mnt proc root run snap sys tmp usr/lib/firmware usr/lib/modules
    usr/lib/snapd usr/share usr/src var/lib/snapd var/log var/snap var/tmp
"""
_SERVE = """\
#!/bin/sh
port=$(snapctl get port)
echo "serving on $port"
exec "$SNAP/bin/busybox" httpd -f -p "$port" -h "$SNAP_DATA"
"""
_CONFIGURE = """\
#!/bin/sh -e
case $(snapctl get port) in
    '') snapctl set port=8000 ;;
    *[!0-9]*) echo 'port must be a number' >&2; exit 1 ;;
esac
snapctl get greeting > "$SNAP_DATA/index.html"
"""

# For a machine's root, in a folder with `all_snaps`. It prints only what goes wrong.
INSTALL = """
for name in snapd core24 web-strict; do snap install --dangerous $name.snap >/dev/null; done
snap install --dangerous --classic web-classic.snap >/dev/null
snap set web-strict greeting=strict
snap set web-classic greeting=classic port=8001
snap start --enable web-strict web-classic >/dev/null
"""
USE = """
curl --silent --retry 60 --retry-delay 1 --retry-connrefused localhost:8000 localhost:8001
snap run web-strict.run sh -ec '
    [ $(hostname -f) = $(hostname).grigri.internal ] && nslookup $(hostname) | grep -c ^Name
    cd /var/log/web; touch file; chown snap_daemon: file; stat -c %U file
    touch /dev/shm/file'
ls /dev/shm/snap.web-strict
systemctl --failed --quiet
"""
USED = "strict\nclassic\n1\nsnap_daemon\nfile\n"


def all_snaps(folder):
    return [snapd_snap(folder), base_snap(folder), web_snap(folder), web_snap(folder, "classic")]


def snapd_snap(folder):
    """It holds no programs, and is older than any snapd, so the machine's own stays in use."""
    with snap_root(folder, name="snapd", version="2.0", type="snapd") as root:
        _write(root / "usr/lib/snapd/info", "VERSION=2.0\n")
    return folder / "snapd.snap"


def base_snap(folder, name=BASE):
    """BusyBox, and the C library that the test image's `snapctl` needs."""
    with snap_root(folder, name=name, type="base") as root:
        libraries = f"./usr/lib/{platform.machine()}-linux-gnu"
        wanted = [f"{libraries}/lib{each}.so.*" for each in ("c", "dl", "m", "pthread", "resolv")]
        extract = ["tar", "--extract", "--file", noble_tarball(), "--directory", root]
        subprocess.run([*extract, "--wildcards", *wanted, "./usr/lib*/ld-linux*"], check=True)
        for path in (*_MOUNT_POINTS.split(), "usr/bin"):
            (root / path).mkdir(parents=True)
        for path in ("bin", "lib", "lib64"):
            (root / path).symlink_to(f"usr/{path}")
        busybox = shutil.copy(_busybox(), root / "usr/bin")
        for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()):
            if applet != "busybox":
                (root / "usr/bin" / applet).symlink_to("busybox")
        (root / "usr/bin/snapctl").symlink_to("../lib/snapd/snapctl")
    return folder / f"{name}.snap"


def web_snap(folder, confinement="strict"):
    """Named web-strict, with a layout, `snap_daemon` and a /dev/shm of its own, or web-classic."""
    service = {"command": "bin/serve", "daemon": "simple", "install-mode": "disable"}
    declared = {
        "name": f"web-{confinement}",
        "base": BASE,
        "confinement": confinement,
        "apps": {"web": service, "run": {"command": "bin/run"}},
    }
    if confinement == "strict":
        service["plugs"] = ["network", "network-bind"]
        declared["system-usernames"] = {"snap_daemon": "shared"}
        declared["plugs"] = {"shared-memory": {"private": True}}
        declared["layout"] = {"/var/log/web": {"bind": "$SNAP_COMMON/log"}}
    with snap_root(folder, **declared) as root:
        _write(root / "bin/serve", _SERVE)
        _write(root / "bin/run", '#!/bin/sh\nexec "$@"\n')
        _write(root / "meta/hooks/configure", _CONFIGURE)
        shutil.copy(_busybox(), root / "bin")
    return folder / f"web-{confinement}.snap"


@contextlib.contextmanager
def snap_root(folder, **declared):
    """A folder to fill, with `declared` as its snap.yaml. It is packed when the block ends."""
    require(shutil.which("mksquashfs"), "squashfs-tools")
    with tempfile.TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        _write(root / "meta/snap.yaml", yaml.safe_dump({"version": "1", **declared}))
        yield root
        folder.mkdir(parents=True, exist_ok=True)
        options = ["-noappend", "-all-root", "-no-xattrs", "-no-fragments", "-comp", "lzo"]
        command = ["mksquashfs", root, folder / f"{declared['name']}.snap", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _busybox():
    require(path := shutil.which("busybox"), "busybox-static")
    return path


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)
