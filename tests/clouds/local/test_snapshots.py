"""Snapshots of real sandboxes and their volumes."""

import itertools
import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from grigri.clouds.local.images.store import Images
from grigri.clouds.local.overlays import read_stack
from grigri.clouds.local.sandbox import Record, Sandbox
from grigri.clouds.local.snapshots import stacks
from grigri.clouds.local.snapshots.catalogue import Catalogue, Manifest, SavedMachine
from grigri.clouds.local.snapshots.underneath import Roots
from grigri.clouds.protocol import PassingFailure, PermanentFailure, VolumeSpec
from grigri.domain.errors import Conflict
from grigri.hosting.images import Image
from tests.support.local_machines import cloud_in, context_in, disk_of, enter, launch_spec
from tests.support.local_snapshots import booted, run
from tests.support.ordinary_user import NOBODY
from tests.support.sandboxes import leftovers, require_sandboxes
from tests.support.services import require
from tests.support.simulated_hosts import simulated_host

VOLUME = VolumeSpec("data", 8, "/mnt/data")


@pytest.fixture
def site(tmp_path):
    require_sandboxes()
    data = tmp_path / "a b,c:d\\é"
    cloud, folder = cloud_in(data), context_in(data).folder
    try:
        machine = booted(cloud, "one")
        cloud.volumes().attach(VOLUME, machine.id)
        yield SimpleNamespace(
            data=data,
            folder=folder,
            cloud=cloud,
            snapshots=cloud.snapshots(),
            machine=machine,
            tokens=[machine.token],
            run=lambda script: run(cloud, machine, script).strip(),
        )
    finally:
        cloud.clear()
    assert leftovers(folder) == []


def save(site, name):
    site.snapshots.save(name, site.tokens, [VOLUME.name])
    site.snapshots.resume(site.tokens)


@pytest.mark.slow
@pytest.mark.parametrize("user", [0, NOBODY], ids=["root", "an ordinary user"])
def test_disks_and_volumes_come_back_as_they_were_even_after_their_release(user):
    with simulated_host() as host:
        host.delegate_cgroup()
        host.give_subordinate_ids()
        done = host.run(user=user, driver="local_snapshots")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_machine_that_fails_to_boot_or_is_left_halted_can_be_started(site, monkeypatch):
    def refuse(*_):
        raise PassingFailure("no boot")

    site.snapshots.save("first", site.tokens, [])
    with monkeypatch.context() as patch:
        patch.setattr(Sandbox, "boot", refuse)
        with pytest.raises(PassingFailure, match="no boot"):
            site.snapshots.resume(site.tokens)
        site.snapshots.resume(site.tokens)
    site.cloud.start_instance(site.machine.id, site.machine.token)
    assert site.run("echo up") == "up"

    site.snapshots.save("second", site.tokens, [])
    site.cloud.start_instance(site.machine.id, site.machine.token)
    assert site.run("echo up") == "up"


@pytest.mark.slow
def test_a_restore_discards_what_is_newer_and_spares_others_and_the_saved_addresses(site):
    cloud, machine = site.cloud, site.machine
    cloud.stop_instance(machine.id, machine.token, force=True)
    save(site, "stopped")
    cloud.release(machine.id)
    cloud.shut_down()
    newer, other = (cloud.launch(launch_spec(name, "true")) for name in ("newer", "other"))
    assert machine.addresses not in (newer.addresses, other.addresses)
    cloud.volumes().attach(replace(VOLUME, name="newer"), newer.id)
    boot = run(cloud, other, "cat /proc/sys/kernel/random/boot_id")

    site.snapshots.restore("stopped", [newer.token], ["newer"])
    site.snapshots.resume(site.tokens)
    states = {each.id: each.state for each in cloud.instances()}
    assert states == {machine.id: "stopped", other.id: "running"}
    assert cloud.volumes().names() == [VOLUME.name]
    assert run(cloud, other, "cat /proc/sys/kernel/random/boot_id") == boot
    cloud.start_instance(machine.id, machine.token)
    assert site.run("hostname -i") == machine.addresses[0]


@pytest.mark.slow
def test_a_save_or_a_restore_that_is_cut_off_at_any_step_is_finished_by_the_next(site):
    def cut_off_at_each_step(call):
        for step in itertools.count():
            steps = itertools.count()

            def cutting(act, steps=steps, step=step):
                def acting(*arguments, **options):
                    act(*arguments, **options)
                    if next(steps) == step:
                        raise SystemExit

                return acting

            with pytest.MonkeyPatch.context() as patch:
                for name in ("rename", "replace"):
                    patch.setattr(os, name, cutting(getattr(os, name)))
                try:
                    return call(step)
                except SystemExit:
                    pass
            site.snapshots.collect()
            assert site.cloud.boot_machines() == []
            yield step

    def write(text):
        site.run(f"echo {text} | tee /root/note /mnt/data/note")

    def saving(step):
        for upper in (disk_of(site.data, site.machine), site.folder / "volumes/data/content"):
            upper.mkdir(exist_ok=True)  # as a boot does, so that each try has every step ahead
        site.snapshots.save(f"try-{step}", site.tokens, [VOLUME.name])

    write("saved")
    assert len(list(cut_off_at_each_step(saving))) > 4
    assert [each.state for each in site.cloud.instances()] == ["stopped"]
    site.snapshots.resume(site.tokens)
    write("later")
    last = site.snapshots.ids()[-1]
    assert list(cut_off_at_each_step(lambda _: site.snapshots.restore(last)))
    site.snapshots.resume(site.tokens)
    assert site.run("cat /root/note /mnt/data/note") == "saved\nsaved"


@pytest.mark.slow
def test_the_layers_of_removed_snapshots_are_merged_and_those_of_others_stay(site, monkeypatch):
    monkeypatch.setattr(stacks, "_UNSHARED_MERGED_ABOVE", 1)
    site.run("mkdir /root/old; echo kept > /root/old/file")
    save(site, "kept")
    site.run("mv /root/old /srv/new; echo 1 > /mnt/data/count")
    save(site, "removed")
    site.snapshots.delete("removed")
    site.run("echo 2 >> /mnt/data/count")
    save(site, "last")
    site.snapshots.collect()
    assert len(read_stack(disk_of(site.data, site.machine).parent)) == 2
    assert len(list(site.folder.glob("layers/*"))) == 4
    assert site.run("cat /srv/new/file /mnt/data/count; ls /root").split() == ["kept", "1", "2"]


@pytest.mark.slow
def test_a_layered_volume_stays_with_a_machine_while_a_process_there_has_a_file_open(site):
    site.run("echo text > /mnt/data/file")
    save(site, "first")
    script = "exec 3</mnt/data/file; umount --lazy /mnt/data; echo; read _"
    command = [*site.cloud.enter_command(site.machine.id), "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        assert user.stdout.readline() == b"\n"
        with pytest.raises(PassingFailure, match='process "sh" on one still uses it'):
            site.cloud.volumes().detach(VOLUME.name, site.machine.id)
        with pytest.raises(PassingFailure, match="still uses the volume's last mount"):
            site.cloud.volumes().attach(VOLUME, site.machine.id)
        user.communicate(b"\n")
    site.cloud.volumes().attach(VOLUME, site.machine.id)
    assert site.run("cat /mnt/data/file") == "text"


@pytest.mark.slow
def test_a_disk_from_before_the_mask_is_upgraded_before_it_is_frozen(site):
    require(os.geteuid() == 0, "root, whose machines have a mask")
    site.cloud.stop_instance(site.machine.id, site.machine.token, force=True)
    disk = disk_of(site.data, site.machine)
    (disk.parent / "masked").unlink()
    save(site, "first")
    assert (disk.parent / "masked").exists() and not disk.exists()
    site.cloud.start_instance(site.machine.id, site.machine.token)
    assert not enter(site.cloud, site.machine, "test -e /booted").returncode


def write_snapshot(data, machine):
    Catalogue(context_in(data).folder).write("saved", Manifest([machine], []))


@pytest.fixture
def on_image(tmp_path):
    image = Image("ubuntu@24.04", "3.12", "a" * 64, 1, "a.tar")
    (tmp_path / "draft").mkdir()
    (tmp_path / "images").mkdir()
    Images(tmp_path).install(image, tmp_path / "draft")
    record = Record("token", "one", "10.128.0.10", image.base)
    return SavedMachine(record, [], False, image.base, image.sha256)


def test_an_image_stays_while_a_snapshot_needs_it(tmp_path, on_image):
    write_snapshot(tmp_path, on_image)
    with pytest.raises(Conflict, match="a snapshot of test:one-token needs the present image"):
        Images(tmp_path).remove(on_image.base, tmp_path / "scrap")
    assert cloud_in(tmp_path).snapshots().drift("saved") == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"root_version": "b" * 64}, "the image of ubuntu@24.04 under its machines has changed"),
        ({"stack": ["lost"]}, "layers/lost is missing"),
        ({"record": Record("token", "one", "10.128.0.10")}, "was ubuntu@1.0 and is now"),
    ],
)
def test_a_restore_is_refused_where_the_disks_could_not_work(tmp_path, on_image, change, cause):
    base = "ubuntu@1.0" if "record" in change else on_image.base
    write_snapshot(tmp_path, replace(on_image, base=base, **change))
    snapshots = cloud_in(tmp_path).snapshots()
    assert [each.is_fatal for each in snapshots.drift("saved")] == [True]
    with pytest.raises(PermanentFailure, match=cause):
        snapshots.restore("saved")
    assert cloud_in(tmp_path).instances() == []


def test_a_change_to_the_hosts_packages_is_only_a_warning(tmp_path):
    (status := tmp_path / "var/lib/dpkg/status").parent.mkdir(parents=True)
    status.touch()
    roots, record = Roots(tmp_path, Images(tmp_path)), Record("token", "one", "10.128.0.10")
    saved = SavedMachine(record, [], False, *roots.identify(record))
    assert roots.drift(saved) is None
    os.utime(status, (1, 1))
    assert not roots.drift(saved).is_fatal


def test_no_layer_is_removed_while_a_snapshot_that_may_need_it_is_damaged(tmp_path):
    folder, snapshots = context_in(tmp_path).folder, cloud_in(tmp_path).snapshots()
    for name in ("layers/one", "snapshots"):
        (folder / name).mkdir(parents=True)
    Path(folder, "snapshots/damaged.json").write_text(json.dumps({}))
    with pytest.raises(PermanentFailure, match="repair that file, or remove its snapshot"):
        snapshots.collect()
    assert (folder / "layers/one").exists() and snapshots.drift("damaged")[0].is_fatal
    snapshots.delete("damaged")
    snapshots.collect()
    assert not (folder / "layers/one").exists()
