"""Drives a local cloud with no controller. It needs only the standard library, so that it also
runs as a script under the host's Python: as another user, or in other namespaces.
"""

import json
import socket
import subprocess
import sys
import uuid
from pathlib import Path

from grigri.clouds.local.cloud import LocalCloud
from grigri.clouds.local.roots import base_of
from grigri.clouds.protocol import CloudContext, LaunchSpec
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.constraints import Constraints
from tests.support.waiting import eventually

HOST_BASE = base_of(Path("/"))

# In an agent's stead, a service that runs the scripts which are sent to port 7000.
SHELL_SERVICE = r"""
cat > /usr/local/bin/shell-service <<'END'
import socket, subprocess
server = socket.create_server(("", 7000))
while True:
    with server.accept()[0] as peer:
        subprocess.run(["sh", "-ec", peer.makefile().read()], stdout=peer, stderr=peer)
END
cat > /etc/systemd/system/shell.service <<'END'
[Unit]
After=multi-user.target
[Service]
ExecStart=/usr/bin/python3 /usr/local/bin/shell-service
[Install]
WantedBy=multi-user.target
END
echo booted >> /var/lib/boots
systemctl enable --now shell
"""

STOPS_WITH_A_NOTE = """
systemd-run -p RemainAfterExit=yes -p ExecStop='/bin/touch /var/lib/stopped-cleanly' true
"""

INSTALL_PACKAGE = r"""
mkdir -p /tmp/p/DEBIAN /tmp/p/lib/systemd/system /tmp/p/usr/share/doc/grigri-probe
cd /tmp/p
echo hello > usr/share/doc/grigri-probe/README
printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' \
    > lib/systemd/system/grigri-probe.service
printf '%s\n' 'Package: grigri-probe' 'Version: 1' 'Architecture: all' 'Maintainer: none' \
    'Description: probe' > DEBIAN/control
printf '%s\n' '#!/bin/sh' 'deb-systemd-helper enable grigri-probe.service' \
    'systemctl daemon-reload' 'deb-systemd-invoke start grigri-probe.service' > DEBIAN/postinst
chmod 755 DEBIAN/postinst
dpkg-deb --build . /tmp/probe.deb >/dev/null
apt-get -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/dev/null \
    install -y /tmp/probe.deb >/tmp/apt.log 2>&1 || cat /tmp/apt.log
systemctl is-active grigri-probe
"""


def context_in(data):
    home = Path(data, "controllers", "test")
    return CloudContext(str(uuid.uuid4()), home / "cloud", home / "socket" / "agents.sock")


def cloud_in(data, **options):
    return LocalCloud(CloudSpec("local", "local"), context_in(data), **options)


def launch_spec(hostname, script=SHELL_SERVICE, token=None, base=HOST_BASE):
    token = token or str(uuid.uuid4())
    return LaunchSpec(token, "model", "0", hostname, base, Constraints(), script)


def disk_of(data, instance):
    return context_in(data).folder / "machines" / instance.token / "disk"


def shell(instance, script):
    """Run a script in a machine that has SHELL_SERVICE, and return what it printed."""

    def connect():
        try:
            return socket.create_connection((instance.addresses[0], 7000), timeout=1)
        except OSError:
            return None

    with eventually(connect) as peer:
        peer.settimeout(60)
        peer.sendall(script.encode())
        peer.shutdown(socket.SHUT_WR)
        with peer.makefile() as output:
            return output.read().strip()


def enter(cloud, instance, script, **options):
    """Run a script by the way that `grigri ssh` takes."""
    command = [*cloud.enter_command(instance.id), "sh", "-ec", script]
    return subprocess.run(command, capture_output=True, text=True, **options)


def boot_each(data, root, *scripts):
    """Boot a machine for each script in turn, clear the cloud, and return what there was to see."""
    cloud, base = cloud_in(data, lower=Path(root)), base_of(Path(root))
    cloud.open()
    outputs, first = [], ""
    try:
        for number, script in enumerate(scripts):
            whole = f"FIRST={first}\n({script}\n)\necho THE END"
            instance = cloud.launch(launch_spec(f"machine-{number}", whole, base=base))
            first = first or instance.addresses[0]
            log = disk_of(data, instance) / "var/log/grigri-boot.log"
            eventually(lambda log=log: "THE END" in log.read_text(), timeout=150)
            read = enter(cloud, instance, 'test "$(id -u)" = 0; cat /var/log/grigri-boot.log')
            outputs.append((read.stdout + read.stderr).replace("THE END", "").strip())
    finally:
        cloud.clear()
    return {"outputs": outputs, "warnings": cloud.check(MachineWish(base, Constraints()))}


if __name__ == "__main__":
    print(json.dumps(boot_each(*sys.argv[1:])))
