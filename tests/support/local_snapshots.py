"""A snapshot's whole life, with no controller. It runs as a script, and so as any user."""

import sys
from pathlib import Path
from unittest import mock

from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.overlays import read_stack
from grigri.clouds.local.snapshots import stacks
from grigri.clouds.protocol import VolumeSpec
from tests.support.local_machines import (
    STOPS_WITH_A_NOTE,
    cloud_in,
    context_in,
    enter,
    launch_spec,
)
from tests.support.waiting import eventually

PLACES = "/etc /usr/local /var/lib /root /mnt/data"
BEFORE = f"""
for place in {PLACES}; do
    mkdir -p $place/probe/moved $place/probe/emptied; cd $place/probe
    echo before | tee kept changed removed moved/file emptied/file >/dev/null
done
rm /usr/bin/yes; mkdir /stack
chown 4321 /mnt/data 2>/dev/null || true; chmod 751 /mnt/data /opt
"""
AFTER = f"""
for place in {PLACES}; do
    cd $place/probe; echo after | tee -a changed added >/dev/null
    rm -r removed emptied; mkdir emptied; mv moved elsewhere
done
"""
LOOK = f"""
hostname; stat -c '%a %u' /mnt/data /opt; ls /usr/bin/yes /var/lib/stopped-cleanly 2>&1 || true
for place in {PLACES}; do grep -r . $place/probe | sort; done
"""


def run(cloud, instance, script):
    done = enter(cloud, instance, script)
    assert done.returncode == 0, done.stderr
    return done.stdout


def booted(cloud, hostname):
    instance = cloud.launch(launch_spec(hostname, "touch /booted"))
    eventually(lambda: not enter(cloud, instance, "test -e /booted").returncode, timeout=150)
    return instance


def live_through(data):
    cloud, folder = cloud_in(data), context_in(data).folder
    snapshots, volumes = cloud.snapshots(), cloud.volumes()
    machine = booted(cloud, "one")
    tokens = [machine.token]

    def save(name):
        snapshots.save(name, tokens, ["data"])
        snapshots.resume(tokens)
        return run(cloud, machine, LOOK)

    def restore(name):
        (halted,) = snapshots.restore(name, tokens, volumes.names())
        assert (halted.id, halted.addresses) == (machine.id, machine.addresses)
        assert (halted.state, halted.message) == ("stopped", "halted for a snapshot")
        snapshots.resume(tokens)
        snapshots.collect()
        return run(cloud, machine, LOOK)

    volumes.attach(VolumeSpec("data", 8, "/mnt/data"), machine.id)
    run(cloud, machine, BEFORE + STOPS_WITH_A_NOTE)
    running = run(cloud, machine, LOOK)
    first = save("first")
    assert "\n/var/lib/stopped-cleanly\n" in first
    assert [line for line in first.splitlines() if "stopped-cleanly" not in line] == [
        line for line in running.splitlines() if "stopped-cleanly" not in line
    ]
    run(cloud, machine, AFTER)
    second = run(cloud, machine, LOOK)
    assert second != first and save("second") == second
    assert restore("first") == first

    # The volume leaves and comes back while the machine runs, and then both are destroyed.
    volumes.detach("data", machine.id)
    assert enter(cloud, machine, "ls /mnt/data/probe").returncode
    for _ in range(2):
        volumes.attach(VolumeSpec("data", 8, "/mnt/data"), machine.id)
    assert run(cloud, machine, LOOK) == first
    cloud.release(machine.id)
    volumes.destroy("data")
    assert restore("second") == second
    assert snapshots.size("second") > snapshots.size("first") > 0

    with mock.patch.object(stacks, "_MERGED_ABOVE", 2):
        assert save("merged") == second
    assert len(read_stack(str(folder / "machines" / machine.token))) == 1

    volumes.disown("data")
    released = Path(data, "released-storage/data")
    files = current_identity().run_as_root("find", str(released), "-name", "file", "-printf", "%P")
    assert files == "content/probe/elsewhere/file"
    current_identity().remove_tree(released)
    for name in snapshots.ids():
        snapshots.delete(name)
    cloud.release(machine.id)
    assert [*folder.glob("layers/*"), *folder.glob("trash/*")] == []


if __name__ == "__main__":
    cloud_in(sys.argv[1]).open()
    try:
        live_through(sys.argv[1])
    finally:
        cloud_in(sys.argv[1]).clear()
