"""How long a user waits, from `deploy` until `wait` returns, for a shell charm to be active."""

import compileall
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import grigri as package
from benchmarks.frame import Figure, Series, interleaved, timed
from grigri.clouds.local.cloud import LocalCloud
from grigri.clouds.local.sandbox import in_parallel
from tests.support.cli import Grigri
from tests.support.local_machines import cloud_in, disk_of, launch_spec
from tests.support.lxd import LxdServer, lxd_server
from tests.support.lxd_image import ALIAS
from tests.support.shell_charms import write_shell_charm

_AWAIT_SYSTEMD = "systemctl start multi-user.target && echo booted"
_BOOT_SECONDS = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It stays if a controller or a cloud in it could not be ended, so that it still can be."""
    compileall.compile_dir(package.__path__[0], quiet=1)  # as pip does when it installs
    folder = Path(tempfile.mkdtemp(prefix="grigri-bench-"))
    try:
        yield folder
    finally:
        if not any(folder.glob("*/controllers/*/*")):
            shutil.rmtree(folder)


@contextmanager
def empty_data() -> Iterator[Grigri]:
    with scratch_folder() as folder:
        grigri = Grigri(folder / "data", folder / "cache")
        try:
            yield grigri
        finally:
            grigri.kill_controllers()


def deploy_demo(grigri: Grigri, *flags: object) -> float:
    charm = grigri.data.with_name("charm")
    if not charm.exists():
        write_shell_charm(charm)
    seconds = timed(lambda: grigri("deploy", charm, *flags)) + timed(grigri.wait)
    deployed = grigri.status()["applications"]["demo"]["units"].values()
    assert {unit["workload-status"]["current"] for unit in deployed} == {"active"}
    return seconds


def first_deploy() -> Iterator[Figure]:
    def deploy_from_nothing() -> float:
        with empty_data() as grigri:
            return deploy_demo(grigri)

    def bootstrap() -> float:
        with empty_data() as grigri:
            return timed(lambda: grigri("bootstrap", "local", "local"))

    trials = {
        "nothing to active, bootstrap included": deploy_from_nothing,
        "bootstrap alone": bootstrap,
    }
    yield Figure(*interleaved(3, trials), at_most=5)


def deploy() -> Iterator[Figure]:
    yield Figure(*_beside_bare_sandboxes(1, runs=9), at_most=1.5, times_at_most=2)


def deploy_twenty() -> Iterator[Figure]:
    yield Figure(*_beside_bare_sandboxes(20, runs=3), times_at_most=1.5)


def deploy_on_lxd() -> Iterator[Figure]:
    with scratch_folder() as folder, lxd_server() as lxd:
        grigri = lxd.grigri(folder / "data", folder / "cache")
        grigri("bootstrap", "lxd", "lxd", "--here")
        trials = {
            "deploy to active, on LXD": partial(_in_new_model, grigri),
            "lxc launch, and cloud-init status --wait": partial(_boot_container, lxd),
        }
        series = interleaved(3, trials)
    yield Figure(*series, times_at_most=1.3)


def _beside_bare_sandboxes(count: int, runs: int) -> list[Series]:
    with empty_data() as grigri:
        grigri("bootstrap", "local", "local")
        bare = grigri.data.with_name("bare")
        cloud = cloud_in(bare)
        deploying = partial(_in_new_model, grigri, count)
        booting = partial(_boot_sandboxes, cloud, bare, count)
        trials = {
            f"deploy -n {count} to active, on a running local controller": deploying,
            f"bare sandboxes, {count} at once, until multi-user.target": booting,
        }
        try:
            return interleaved(runs, trials)
        finally:
            cloud.clear()
            shutil.rmtree(bare)  # Its socket's folder would keep the scratch folder from going.


def _in_new_model(grigri: Grigri, units: int = 1) -> float:
    grigri("add-model", "bench")
    seconds = deploy_demo(grigri, "--num-units", units)
    grigri("destroy-model", "bench", "--no-prompt")
    return seconds


def _boot_sandboxes(cloud: LocalCloud, data: Path, count: int) -> float:
    """The provider's own sandboxes, with no controller and no agent."""
    specs = [launch_spec(f"bare-{number}", _AWAIT_SYSTEMD) for number in range(count)]
    start = time.perf_counter()
    instances = in_parallel(cloud.launch, specs)
    for instance in instances:
        log = disk_of(data, instance) / "var/log/grigri-boot.log"
        while "booted" not in log.read_text():
            assert time.perf_counter() - start < _BOOT_SECONDS, log.read_text()
            time.sleep(0.002)
    seconds = time.perf_counter() - start
    in_parallel(cloud.release, [instance.id for instance in instances])
    return seconds


def _boot_container(lxd: LxdServer) -> float:
    seconds = timed(lambda: lxd.lxc("launch", ALIAS, "bare"))
    seconds += timed(lambda: lxd.shell("bare", "cloud-init status --wait"))
    lxd.lxc("delete", "--force", "bare")
    return seconds
