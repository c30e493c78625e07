"""Volumes of the pool `local`, in real sandboxes."""

import itertools
import shutil
import stat
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from grigri.clouds.local.volumes import folders
from grigri.clouds.protocol import PassingFailure, PermanentFailure, VolumeSpec
from tests.support.local_machines import cloud_in, context_in, enter, launch_spec
from tests.support.sandboxes import leftovers, require_sandboxes

pytestmark = pytest.mark.slow

_numbers = itertools.count()
PROCESS, MOUNT = 'process "python3"', 'mount "/media"'
# Each starts in the volume, and is followed by a lazy unmount, as the agent's is.
USES = {
    "working in it": ("", PROCESS),
    "with a file open": ("file = open('file'); os.chdir('/')", PROCESS),
    "with a file mapped": (
        "file = os.open('file', os.O_RDWR); libc.mmap(None, 1, 3, 1, file, ctypes.c_long(0));"
        "os.close(file); os.chdir('/')",
        PROCESS,
    ),
    "in a bind of one folder": (
        "os.system('mkdir part; mount --bind part /media'); os.chdir('/media')",
        MOUNT,
    ),
    "with mounts of its own": (
        "libc.unshare(0x20000); os.system('mount --make-rprivate /; mount --bind . /media');"
        "os.chdir('/')",
        MOUNT,
    ),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    require_sandboxes()
    data = tmp_path_factory.mktemp("a b\\c") / "data"
    cloud = cloud_in(data)
    try:
        one, two = (cloud.launch(launch_spec(name, "true")) for name in ("one", "two"))
        yield SimpleNamespace(data=data, cloud=cloud, one=one, two=two)
    finally:
        cloud.clear()
    assert leftovers(context_in(data).folder) == []


class Volume:
    def __init__(self, site):
        self.name = f"juju-model-{next(_numbers)}"
        self.path = f"/mnt/{self.name}"
        self.folder = context_in(site.data).folder / "volumes" / self.name
        self._cloud = site.cloud

    def attach(self, instance, size_mib=8):
        self._cloud.volumes().attach(VolumeSpec(self.name, size_mib, self.path), instance.id)

    def detach(self, instance):
        self._cloud.volumes().detach(self.name, instance.id)

    def shell(self, instance, script):
        done = enter(self._cloud, instance, f"cd {self.path}; {script}")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def mounts_in(self, instance):
        done = enter(self._cloud, instance, "cat /proc/1/mountinfo", check=True)
        return done.stdout.count(f"/{self.name}/content")


@pytest.fixture
def volume(site):
    return Volume(site)


def test_it_moves_with_its_owners_and_modes_and_one_machine_has_it_at_a_time(site, volume):
    for _ in range(2):
        volume.attach(site.one)
    assert (volume.mounts_in(site.one), volume.mounts_in(site.two)) == (1, 0)
    volume.shell(site.one, "touch file; chown 4321:1234 file .; chmod 4750 file; chmod 700 .")
    volume.shell(site.one, "mkdir -p /srv/bound; mount --bind . /srv/bound")
    volume.shell(site.one, "mkdir inner; mount -t tmpfs none inner")
    assert stat.S_IMODE(volume.folder.stat().st_mode) == 0o700
    assert volume.name not in Path("/proc/self/mountinfo").read_text()

    volume.detach(site.two)
    with pytest.raises(PermanentFailure, match=f"{site.one.id} has its volume"):
        volume.attach(site.two)
    for _ in range(2):
        volume.detach(site.one)
    volume.attach(site.two)
    assert (volume.mounts_in(site.one), volume.mounts_in(site.two)) == (0, 1)
    assert volume.shell(site.two, "stat -c '%a %u:%g' . file") == "700 4321:1234\n4750 4321:1234"


@pytest.mark.parametrize("use", USES)
def test_it_stays_with_a_machine_while_a_process_there_can_reach_it(site, volume, use):
    volume.attach(site.one)
    steps, named = USES[use]
    program = f"import ctypes, os; libc = ctypes.CDLL(None)\n{steps}\nprint(flush=True); input()"
    script = f'cd {volume.path}; echo text > file; exec python3 -c "$0"'
    command = [*site.cloud.enter_command(site.one.id), "sh", "-c", script, program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        assert user.stdout.readline() == b"\n"
        volume.shell(site.one, f"umount --lazy {volume.path}")
        with pytest.raises(PassingFailure, match=f"{named} on one still uses it"):
            volume.detach(site.one)
        with pytest.raises(PassingFailure, match="still uses it"):
            site.cloud.volumes().destroy(volume.name)
        with pytest.raises(PermanentFailure, match="has its volume"):
            volume.attach(site.two)
        user.communicate(b"\n")
    volume.detach(site.one)
    volume.attach(site.two)
    assert volume.shell(site.two, "cat file") == "text"


def test_a_boot_mounts_what_is_attached_by_then_and_a_release_spares_it(site, volume):
    machine, leaving = site.cloud.launch(launch_spec("three", "true")), Volume(site)
    leaving.attach(machine)
    site.cloud.stop_instance(machine.id, machine.token, force=True)
    leaving.detach(machine)
    volume.attach(machine)
    site.cloud.start_instance(machine.id, machine.token)
    assert (volume.mounts_in(machine), leaving.mounts_in(machine)) == (1, 0)

    volume.shell(machine, "echo kept > file")
    site.cloud.release(machine.id)
    volume.attach(site.one)
    assert volume.shell(site.one, "cat file") == "kept"


@pytest.mark.parametrize("step", range(5))
def test_a_move_that_is_cut_off_at_any_step_never_gives_it_to_both(site, volume, step):
    steps = itertools.count()

    def cut_off_after(act):
        def acting(*arguments):
            result = act(*arguments)
            if next(steps) == step:
                raise SystemExit
            return result

        return acting

    volume.attach(site.one)
    volume.shell(site.one, "echo kept > file")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        for name in ("_record", "_hotplug"):
            patch.setattr(folders, name, cut_off_after(getattr(folders, name)))
        volume.detach(site.one)
        volume.attach(site.two)
    assert volume.mounts_in(site.one) + volume.mounts_in(site.two) <= 1
    volume.detach(site.one)
    volume.attach(site.two)
    assert (volume.mounts_in(site.one), volume.shell(site.two, "cat file")) == (0, "kept")


def test_no_link_in_a_machine_leads_a_mount_or_a_deletion_to_the_host(site, volume, tmp_path):
    (tmp_path / "own").touch()
    enter(site.cloud, site.one, f"mkdir -p {tmp_path}; ln -s {tmp_path} /mnt/link", check=True)
    volume.path = "/mnt/link/point"
    volume.attach(site.one)
    volume.shell(site.one, f"ln -s {tmp_path} folder; ln -s {tmp_path}/own file")
    for _ in range(2):
        site.cloud.volumes().destroy(volume.name)
    assert not volume.folder.exists() and volume.mounts_in(site.one) == 0
    assert [each.name for each in tmp_path.iterdir()] == ["own"]


def test_it_is_not_deleted_through_a_mount_of_the_hosts(site, volume, tmp_path):
    volume.attach(site.one)
    (tmp_path / "own").touch()
    (point := volume.folder / "content/inner").mkdir()
    subprocess.run(["mount", "--bind", tmp_path, point], check=True)
    try:
        with pytest.raises(PermanentFailure, match="the host has a mount at"):
            site.cloud.volumes().destroy(volume.name)
    finally:
        subprocess.run(["umount", point], check=True)
    assert (tmp_path / "own").exists()


def test_too_large_a_size_and_missing_content_make_nothing(site, volume):
    with pytest.raises(PermanentFailure, match="943718400M was asked for"):
        volume.attach(site.one, 900 << 20)
    assert volume.name not in site.cloud.volumes().names()

    volume.attach(site.one)
    volume.detach(site.one)
    shutil.rmtree(volume.folder / "content")
    with pytest.raises(PermanentFailure, match="content is missing"):
        volume.attach(site.one)


def test_no_empty_volume_takes_the_place_of_a_released_one(site, volume):
    volume.attach(site.one)
    volume.shell(site.one, "echo kept > file")
    site.cloud.volumes().disown(volume.name)
    with pytest.raises(PermanentFailure, match="its volume was released to"):
        volume.attach(site.one)
    (site.data / "released-storage" / volume.name).rename(volume.folder)
    volume.attach(site.one)
    assert volume.shell(site.one, "cat file") == "kept"


def test_only_a_disowned_volume_outlives_the_cloud(tmp_path):
    require_sandboxes()
    site = SimpleNamespace(data=tmp_path, cloud=cloud_in(tmp_path))
    kept, cleared = Volume(site), Volume(site)
    try:
        machine = site.cloud.launch(launch_spec("last", "true"))
        for volume in (kept, cleared):
            volume.attach(machine)
            volume.shell(machine, "touch file")
        for _ in range(2):
            site.cloud.volumes().disown(kept.name)
        assert site.cloud.volumes().names() == [cleared.name]
    finally:
        site.cloud.clear()
    assert list(tmp_path.rglob("file")) == [tmp_path / f"released-storage/{kept.name}/content/file"]
