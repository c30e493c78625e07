"""Restoring a model of five busy machines, beside deploying it.

The packages are Debian's own. They are downloaded once, and served from this host, so the deploy
waits for no mirror.
"""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, Series, timed
from tests.support.apt_repository import apt_repository, only_source
from tests.support.cached_builds import cached
from tests.support.cli import Grigri
from tests.support.offline import offline_network
from tests.support.shell_charms import write_shell_charm

_PACKAGES = ("mariadb-server", "nginx")
_MACHINES = 5
_RUNS = 5
_MIRROR = "198.51.100.7"  # an address for documentation, in a network with no route out

# A restored status would say `active` at once, so only a `start` since the last boot counts.
_CHARM = """
case $hook in
install)
    {only_source}
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {packages}
    head -c 500M /dev/urandom > /srv/data ;;
start)
    systemctl start mariadb nginx
    mariadb -e 'create database if not exists app'
    status-set active "$(cat /proc/sys/kernel/random/boot_id)" ;;
esac
"""
_CHANGE = "mariadb -e 'create table app.later (n int)' && head -c 20M /dev/urandom > /srv/later"


def restore() -> Iterator[Figure]:
    packages = cached("bench-packages", [_PACKAGES, _installed()], _download)
    with empty_data() as plain, offline_network() as network, network.entered():
        subprocess.run(["ip", "address", "add", _MIRROR, "dev", "lo"], check=True)
        grigri = network.grigri(plain)
        with apt_repository(plain.data.with_name("apt"), _MIRROR) as mirror:
            for package in packages.glob("*.deb"):
                name = package.name.replace("%3a", ".")  # or it would be unquoted in a URL
                mirror.add_file(shutil.copyfile(package, mirror.folder / name))
            script = _CHARM.format(
                only_source=only_source(mirror.url), packages=" ".join(_PACKAGES)
            )
            charm = write_shell_charm(plain.data.with_name("charm"), script)
            grigri("bootstrap", "local", "local", "--add-model", "bench")
            deployed = _until_active(grigri, "deploy", charm, "-n", _MACHINES)
        saved = _until_active(grigri, "create-snapshot", "deployed")
        restored = [_change_and_restore(grigri) for _ in range(_RUNS)]
        grigri("destroy-model", "bench", "--no-prompt")
        recreated = timed(lambda: (grigri("restore-snapshot", "deployed"), _wait(grigri)))
    deploy = Series("deploy to active: packages, and 500 MB on each machine", [deployed])
    subject = Series(f"restore-snapshot to active, {_MACHINES} machines", restored)
    yield Figure(subject, deploy, at_most=5, times_at_most=0.1)
    yield Figure(Series("the same, after destroy-model", [recreated]), at_most=5)
    yield Figure(Series("create-snapshot to active", [saved]))


def _change_and_restore(grigri: Grigri) -> float:
    """The change would fail if the last restore had left its table."""
    grigri("exec", "--application", "demo", "--", _CHANGE)
    return _until_active(grigri, "restore-snapshot", "deployed")


def _until_active(grigri: Grigri, *command: object) -> float:
    seconds = timed(lambda: (grigri(*command), _wait(grigri)))
    units = grigri.status()["applications"]["demo"]["units"]
    assert len(units) == _MACHINES
    for name, unit in units.items():
        boot = grigri.shell(name, "cat /proc/sys/kernel/random/boot_id").strip()
        assert unit["workload-status"]["message"] == boot
    return seconds


def _wait(grigri: Grigri) -> None:
    grigri("wait", "-m", "bench", "--for", "active", "--timeout", "160s")


def _installed() -> str:
    return subprocess.run(["dpkg-query", "-W"], capture_output=True, text=True, check=True).stdout


def _download(folder: Path) -> None:
    """Those that the host lacks, as its machines have the others."""
    (folder / "partial").mkdir(parents=True)
    options = ["--download-only", "--no-install-recommends", f"-oDir::Cache::archives={folder}"]
    options.append("-oAPT::Sandbox::User=root")  # apt's own user cannot reach the cache
    subprocess.run(["apt-get", "install", "-qqy", *options, *_PACKAGES], check=True)
    for name in _PACKAGES:
        assert any(folder.glob(f"{name}_*.deb")), f"this host has {name}, so no machine installs it"
