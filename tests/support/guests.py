"""What stands behind a cloud's stand-in: LXD containers, which boot its user data by cloud-init.

    with lxd_server() as lxd, lxd.network(), some_stand_in(guests=Guests(lxd)) as service:
        grigri = lxd.grigri(data, cache)    # its controller reaches the stand-in on loopback

A stand-in calls `start` when its service would power an instance on, and `stop` when it would
destroy it. Whatever base was asked for, a guest runs `lxd_image.BASE`.
"""

import gzip
import itertools
import json
from dataclasses import dataclass, field

from tests.support.lxd import GATEWAY, LxdServer
from tests.support.lxd_image import ALIAS

_hosts = itertools.cycle(range(100, 250))


@dataclass
class Guests:
    lxd: LxdServer
    addresses: dict[str, str] = field(default_factory=dict)  # by the service's id for each

    def start(self, name, user_data):
        """Boot the bytes that the service would hand to cloud-init. Returns the guest's address."""
        text = (gzip.decompress(user_data) if user_data[:2] == b"\x1f\x8b" else user_data).decode()
        address = f"{GATEWAY.rpartition('.')[0]}.{next(_hosts)}"
        nic = {"type": "nic", "name": "eth0", "network": "lxdbr0", "ipv4.address": address}
        settings = {"config": {"cloud-init.user-data": text}, "devices": {"eth0": nic}}
        self.lxd.lxc("launch", ALIAS, _container(address), stdin=json.dumps(settings))
        self.addresses[name] = address
        return address

    def stop(self, name):
        if address := self.addresses.pop(name, None):
            self.lxd.lxc("delete", "--force", _container(address))

    def shell(self, name, script):
        return self.lxd.shell(_container(self.addresses[name]), script)


def _container(address):
    return f"guest-{address.rpartition('.')[2]}"
