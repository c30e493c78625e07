"""The snapshot commands and the fixture's models, on a simulated controller."""

import json
import time
from functools import partial

import pytest
import yaml

from grigri.client import Client, ClientFiles, Invalid
from grigri.clouds.protocol import PermanentFailure
from grigri.clouds.snapshots import Drift
from grigri.pytest_plugin.models import MAX_AGE_SECONDS, RestoredModels
from grigri.wire.applications import Deploy, SetConfig
from grigri.wire.model_snapshots import CreateSnapshot, ListSnapshots
from grigri.wire.models import FindModels
from grigri.wire.offers import AddOffer
from grigri.wire.status import Status
from tests.support.charm_files import write_folder
from tests.support.in_process import connect
from tests.support.simulated_snapshots import SimulatedSnapshots, finish
from tests.support.world import DB, PLAIN

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture
def disks(world):
    return SimulatedSnapshots(world)


@pytest.fixture
def grigri(world, disks, run, monkeypatch):
    """The world moves on whenever a client waits."""
    command, call = connect(world, run, monkeypatch), Client.call

    def call_and_settle(client, request):
        if request.route().startswith("await-"):
            world.settle()
        return call(client, request)

    monkeypatch.setattr(Client, "call", call_and_settle)
    monkeypatch.setattr(time, "time", lambda: world.now)
    ClientFiles().set_account("test", {"user": "admin", "password": "unused"})
    ClientFiles().switch("test")
    return command


def test_a_snapshot_waits_for_the_model_and_is_listed_with_its_age_and_size(world, grigri):
    assert "No snapshots" in grigri("snapshots").err
    assert json.loads(grigri("snapshots", "--format", "json").out) == []
    world.deploy(PLAIN, num_units=2)
    assert grigri("create-snapshot", "base").code == 0
    world.now += 7300
    assert grigri("snapshots").out.splitlines() == [
        "Name  Model          Machines  Units  Age  Size     State  Message",
        "base  admin/default  2         2      2h   2.0 MiB  ready",
    ]
    (listed,) = json.loads(grigri("snapshots", "--format", "json").out)
    assert yaml.safe_load(grigri("snapshots", "--format", "yaml").out) == [listed]
    assert listed.pop("size-bytes") > 2 * 2**20
    assert listed == {
        "name": "base",
        "model": "admin/default",
        "model-uuid": world.uuid,
        "model-exists": True,
        "created": "2027-01-15T08:00:00Z",
        "age-seconds": 7300,
        "creator": "admin",
        "state": "ready",
        "message": "",
        "machine-count": 2,
        "unit-count": 2,
    }


def test_dry_runs_say_what_would_go_and_change_nothing(world, grigri):
    grigri("create-snapshot", "base")
    grigri("add-machine")
    world.settle()
    before = world.dump()
    assert grigri("create-snapshot", "more", "--dry-run").out == "create snapshot more\n"
    assert grigri("restore-snapshot", "base", "--dry-run").out.splitlines() == [
        "restore snapshot base of model admin/default",
        "remove machine 0",
    ]
    assert grigri("remove-snapshot", "base", "--dry-run").out == "remove snapshot base\n"
    assert world.dump() == before
    assert "will remove machine 0, added since" in grigri("restore-snapshot", "base").err


def test_a_destroyed_model_is_restored_with_no_current_model_and_becomes_it(world, grigri, run):
    world.deploy(PLAIN)
    grigri("create-snapshot", "base")
    assert grigri("destroy-model", "default", "--no-prompt").code == 0
    assert "admin/default (destroyed)" in run("snapshots").out
    assert run("restore-snapshot", "base").code == 0
    assert "plain/0" in run("status").out
    assert run("remove-snapshot", "base", "-m", "default").code == 0
    assert world.call(ListSnapshots()) == []


def test_each_failure_says_whether_the_snapshot_was_made(world, disks, grigri):
    def fail(step):
        if step == "halted":
            raise PermanentFailure("the disk is full", cure="make room")

    world.deploy(PLAIN)
    world.settle()
    disks.at_step, working = fail, disks.at_step
    failed = grigri("create-snapshot", "base")
    assert failed.err == 'ERROR cannot create snapshot "base": the disk is full; make room\n'
    disks.at_step = working
    world.settle()
    world.failing_hooks.add(("plain/0", "start"))
    assert "the snapshot was created, but" in grigri("create-snapshot", "base").err
    assert 'cannot create snapshot "more": plain/0' in grigri("create-snapshot", "more").err


class Project:
    """Each `run` is what one pytest session has."""

    def __init__(self, world, folder):
        self.world, self.folder, self.builds = world, folder, 0
        self.edit("first")

    def __repr__(self):
        return "a project"

    def edit(self, text):
        write_folder(self.folder, {"metadata.yaml": f"{{name: db, summary: {text}}}"})

    def build(self, model, units=1):
        self.builds += 1
        self.world.call(Deploy(self.world.upload(DB), num_units=units), model=short(model))

    def run(self, *, rebuild=False):
        return RestoredModels(self.folder, None, rebuild=rebuild)

    def run_whole(self, **options):
        models = self.run(**options)
        name = models.restore(self.build, charms=[self.folder])
        models.close(keep=False)
        return short(name)

    def snapshots(self):
        return [each.name for each in self.world.call(ListSnapshots())]


def short(model):
    return model.partition(":")[2]


@pytest.fixture
def project(world, grigri, tmp_path):
    return Project(world, tmp_path / "charm")


def test_a_model_is_built_once_and_restored_whatever_a_test_did(world, project):
    restore = partial((models := project.run()).restore, project.build, charms=[project.folder])
    name = short(restore())
    for change in (SetConfig("db", trust=True), AddOffer("db", ("sql",))):
        before = world.call(Status(), model=name)["applications"]["db"]["units"].keys()
        world.call(change, model=name)
        assert short(restore()) == name
        status = world.call(Status(), model=name)
        assert status["applications"]["db"]["units"].keys() == before
        assert not status.get("offers")
    models.close(keep=False)
    assert [each.name for each in world.call(FindModels())] == ["controller", "default"]
    assert (project.run_whole(), project.builds) == (name, 1)


def test_a_snapshot_is_replaced_when_it_is_out_of_date(world, disks, project):
    first = project.run_whole()
    write_folder(project.folder, {"tests/test_more.py": ""})
    assert (project.run_whole(), project.builds) == (first, 1)
    project.edit("second")
    assert [project.run_whole()] == project.snapshots() != [first]
    project.run_whole(rebuild=True)
    world.now += MAX_AGE_SECONDS + 1
    project.run_whole()
    disks.drifts = [Drift("the host's packages have changed")]
    project.run_whole()
    assert (project.builds, len(project.snapshots()), len(disks.saved)) == (5, 1, 1)


def test_a_tests_own_snapshot_does_not_have_the_model_built_again(world, project):
    name = short((models := project.run()).restore(project.build, charms=[project.folder]))
    finish(world, CreateSnapshot("mine"), model=name)
    models.close(keep=False)
    assert (project.run_whole(), project.builds) == (name, 1)


def test_only_the_fixtures_own_snapshots_expire(world, grigri, project):
    project.run_whole()
    grigri("create-snapshot", "pytest-mine")
    world.now += MAX_AGE_SECONDS + 1
    project.run().close(keep=False)
    assert project.snapshots() == ["pytest-mine"]


def test_runs_that_overlap_have_their_own_models_and_spare_the_others(project):
    held = short((first := project.run()).restore(project.build, charms=[project.folder]))
    assert project.run_whole() != held
    project.edit("second")
    assert sorted([held, project.run_whole()]) == sorted(project.snapshots())
    first.close(keep=False)


def test_a_charm_that_the_key_does_not_cover_fails_every_test_with_one_build(project):
    models = project.run()
    for _ in range(2):
        with pytest.raises(Invalid, match=r'local charm "db".*charms='):
            models.restore(project.build)
    models.close(keep=False)
    assert (project.builds, project.snapshots()) == (1, [])
