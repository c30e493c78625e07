"""The simulation passes, replays, and fails when a safeguard is taken away."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from grigri.clouds.protocol import PassingFailure
from grigri.controller.workers import provisioner
from grigri.store import fencing
from grigri.wire.applications import Deploy, RemoveApplications
from grigri.wire.machines import AddMachines, RemoveMachines
from tests.simulation.cloud import Provider
from tests.simulation.invariants import Violation
from tests.simulation.run import Run
from tests.simulation.weather import CALM

pytestmark = pytest.mark.slow


def simulate(*arguments, hash_seed="0"):
    result = subprocess.run(
        [sys.executable, "-m", "tests.simulation", *arguments],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.splitlines()


def add_a_machine(run):
    run.cloud.boot_times = (6,)  # so that no agent speaks for the instance in time
    run.users.insist(AddMachines())
    run.advance(0)


def deploy_and_remove(run):
    run.users.insist(Deploy(run.store.charms["disk"], storage={"data": "gce,1G"}))
    run.converge()
    run.users.insist(RemoveApplications(("disk",), destroy_storage=True))
    run.converge()
    assert not run.cloud.servers
    assert not run.cloud.volumes


def at_every_step(script, fault, **options):
    """Play the script once for each of its steps, on a cloud that is not idempotent."""

    def play(step):
        run = Run(0, weather=CALM, **{fault: step}, **options)
        run.cloud.idempotent = False
        run.play(script)
        return run.steps

    steps = play(None)
    for step in range(1, steps + 1):
        play(step)
    return steps


def test_seventy_seeds_keep_the_invariants():
    assert simulate("--seeds", "70")[-1].startswith("70 seeds")


def test_a_seed_replays_exactly_whatever_ran_before_it_and_whatever_the_hash_seed():
    *after_others, _ = simulate("--seeds", "4", "--trace", hash_seed="1")
    *alone, _ = simulate("--first", "2", "--seeds", "2", "--trace", hash_seed="2")
    assert any("FAULT" in line for line in alone)
    assert any("launch" in line for line in alone)
    assert after_others[-len(alone) :] == alone


def test_a_crash_at_any_step_of_a_units_life_leaks_nothing():
    assert at_every_step(deploy_and_remove, "crash_at") > 50


def test_a_pause_at_any_step_of_a_launch_leaves_one_instance():
    assert at_every_step(add_a_machine, "pause_at") > 10


def test_a_backup_from_any_step_of_a_launch_is_restored_to_one_instance():
    def restore(run):
        add_a_machine(run)
        run.advance(10)
        for backup in run.backups.taken:
            run.backups.restore(backup)

    assert at_every_step(restore, "backup_at") > 10


def test_a_node_that_wakes_to_a_failed_release_finds_itself_expelled():
    def release_late(run):
        def wake_after_the_removal(provider, token):
            with mock.patch.object(Provider, "find", find):
                provider._process.paused = True
                run.cluster.meanwhile()
                provider._process.paused = False
            assert not run.store.rows("SELECT 1 FROM machines WHERE id = '0'")
            raise PassingFailure("busy")

        run.users.insist(AddMachines())
        run.converge()
        run.users.insist(RemoveMachines(("0",)))
        find = Provider.find
        with mock.patch.object(Provider, "find", wake_after_the_removal):
            run.advance(0)

    Run(0, weather=CALM).play(release_late)


def test_a_volume_that_is_made_after_it_was_destroyed_is_destroyed_again():
    def land_late(run):
        attach, late = run.cloud.attach, []

        def time_out(spec, _instance):
            late.append(spec.name)
            run.cloud.attach = attach
            raise PassingFailure("timed out")

        run.cloud.attach = time_out
        deploy_and_remove(run)
        run.cloud.volumes[late[0]] = None

    run = Run(0, weather=CALM)
    run.play(land_late)
    assert not run.cloud.volumes


def test_without_the_token_look_up_a_crash_doubles_an_instance(monkeypatch):
    monkeypatch.setattr(provisioner, "_find", lambda _cloud, _token: [])
    with pytest.raises(Violation, match="one instance: machine 0 is launched again beside i-1"):
        at_every_step(add_a_machine, "crash_at")


def test_without_fencing_a_node_that_wakes_takes_a_machines_instance_away(monkeypatch):
    monkeypatch.setattr(fencing, "check_fence", lambda _connection, _fence: None)
    with pytest.raises(Violation, match="i-1 is released while machine 0 needs it"):
        at_every_step(add_a_machine, "pause_at", ignored={"fencing"})


def test_without_fencing_the_first_stale_commit_is_seen(monkeypatch):
    monkeypatch.setattr(fencing, "check_fence", lambda _connection, _fence: None)
    with pytest.raises(Violation, match="commits when expelled"):
        at_every_step(add_a_machine, "pause_at")
