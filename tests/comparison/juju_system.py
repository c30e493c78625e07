"""A real Juju 3.6, from programs that were built elsewhere, with stand-ins for what it downloads.

| Juju needs           | It gets                                                              |
| -------------------- | -------------------------------------------------------------------- |
| Its client           | TEST_JUJU                                                            |
| Its agents' stream   | One of TEST_JUJUD and TEST_JUJUC, which TEST_JUJU_METADATA describes |
| The juju-db snap     | TEST_MONGOD as a plain service, and a script in the place of `snap`  |
| The controller charm | One with no code                                                     |
"""

import contextlib
import functools
import ipaddress
import re
import subprocess
import tarfile
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.comparison.system import CONTROLLER, MODEL, MODEL_CONFIG, System, offline_hosts
from tests.juju_clients.session import built
from tests.support.cached_builds import cached
from tests.support.charm_files import zipped

_TIMEOUT_SECONDS = 240

_CONTROLLER_CHARM = {
    "metadata.yaml": "name: juju-controller\nsummary: A stand-in\ndescription: It has no code.\n",
    "manifest.yaml": "bases: [{name: ubuntu, channel: '24.04', architectures: [amd64]}]\n",
    "config.yaml": """\
options:
  is-juju: {type: boolean}
  controller-url: {type: string}
  identity-provider-url: {type: string}
""",
}

_INSTALL_DATABASE = r"""
mkdir -p /opt/mongo /snap/bin /var/snap/juju-db/common/logs
curl -sS --fail {url}/mongo.tar | tar -x -C /opt/mongo
ln -s /opt/mongo/bin/mongod /snap/bin/juju-db.mongod
cat > /etc/systemd/system/snap.juju-db.daemon.service <<'END'
[Service]
ExecStart=/opt/mongo/bin/mongod --config /var/snap/juju-db/common/juju-db.config
END
rm -f /usr/bin/snap
install /dev/stdin /usr/bin/snap <<'END'
#!/bin/sh
case $1 in
services) echo "juju-db.daemon enabled $(systemctl is-active snap.juju-db.daemon)" ;;
start | restart) systemctl daemon-reload && systemctl "$1" snap.juju-db.daemon ;;
esac
END
echo installed
"""


class JujuSystem(System):
    name = "juju"
    controller_services = ("jujud-machine-0", "snap.juju-db.daemon")

    def __init__(self, folder, network, hosts, quiet_seconds):
        # Juju cannot say whether a hook is due, so a model has settled once it is idle for so long.
        self.quiet_seconds = quiet_seconds
        variables = {"JUJU_DATA": str(folder / "data")}
        super().__init__(folder, network, hosts, built("TEST_JUJU"), variables)
        self.version = re.match(r"[\d.]+", self("version"))[0]
        programs = [built(f"TEST_{name}") for name in ("JUJUD", "JUJUC", "MONGOD")]
        recipe = [(str(program), program.stat().st_mtime) for program in programs]
        self.downloads = cached("juju-downloads", recipe, self._gather_downloads)
        self.downloads_url = None

    def bootstrap(self):
        charm = self.folder / "controller.charm"
        charm.write_bytes(zipped(_CONTROLLER_CHARM).getvalue())
        settings = (*MODEL_CONFIG, f"agent-metadata-url={self.downloads_url}/tools")
        self(
            *("bootstrap", f"manual/{self.controller_host.destination}", CONTROLLER),
            *("--metadata-source", self.downloads, "--agent-version", self.version),
            *("--controller-charm-path", charm),
            *(f"--{flag}={each}" for each in settings for flag in ("config", "model-default")),
        )

    def wait(self, model=MODEL):
        deadline, last, since = time.monotonic() + _TIMEOUT_SECONDS, None, 0
        while True:
            status, now = self.json("status", "-m", model), time.monotonic()
            del status["controller"]["timestamp"]
            if status != last or not _is_idle(status):
                last, since = status, now
            elif now - since >= self.quiet_seconds:
                return
            assert now < deadline, self("status", "-m", model)
            time.sleep(1)

    def _gather_downloads(self, folder):
        (stream := folder / "tools/released").mkdir(parents=True)
        agents = stream / f"juju-{self.version}-ubuntu-amd64.tgz"
        with tarfile.open(agents, "w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(built("TEST_JUJUD"), "jujud")
            archive.add(built("TEST_JUJUC"), "jujuc")
        describe = [built("TEST_JUJU_METADATA"), "generate-agent-binaries", "-d", folder]
        with self.network.entered():
            subprocess.run(describe, env=self.env, check=True, stdout=subprocess.DEVNULL)
        prefix = built("TEST_MONGOD").parents[1]
        with tarfile.open(folder / "mongo.tar", "w") as archive:
            for path in [prefix / "bin/mongod", *prefix.glob("lib/*.so*")]:
                archive.add(path, path.relative_to(prefix))


@contextlib.contextmanager
def juju_system(folder, machines=2, quiet_seconds=3):
    with offline_hosts(folder, machines) as (network, hosts):
        system = JujuSystem(folder, network, hosts, quiet_seconds)
        with _serving(system.downloads, network, _own_address(hosts[0])) as url:
            system.downloads_url = url
            printed = system.shell(hosts[0], _INSTALL_DATABASE.format(url=url))
            assert printed == "installed", printed
            yield system


def _is_idle(status):
    applications = status["applications"].values()
    units = {}
    for application in applications:
        for name, unit in application.get("units", {}).items():
            units |= {name: unit} | unit.get("subordinates", {})
    led = {name.partition("/")[0] for name, unit in units.items() if unit.get("leader")}
    return (
        all(each["juju-status"]["current"] == "started" for each in status["machines"].values())
        and all(each["juju-status"]["current"] in ("idle", "error") for each in units.values())
        and led == {name.partition("/")[0] for name in units}
    )


def _own_address(host):
    """Where the hosts reach this process: the first address of their subnet."""
    return str(ipaddress.ip_network(f"{host.address}/22", strict=False)[1])


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def _serving(folder, network, address):
    handler = functools.partial(_QuietHandler, directory=folder)
    with network.entered():
        server = ThreadingHTTPServer((address, 0), handler)
    with server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://{address}:{server.server_port}"
        finally:
            server.shutdown()
