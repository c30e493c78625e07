"""The real command line on the simulation: each cure that `why` prints is run word for word."""

import io
from dataclasses import asdict, replace

import pytest

from grigri.client import Client
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.bases import SnapObstacle
from grigri.domain.charm import Endpoint
from grigri.domain.errors import Conflict
from grigri.domain.status import CharmStatus, HookFailure
from grigri.operations.status_history import record_warning
from grigri.store.database import sqlite_url
from grigri.store.records.applications import Unit
from grigri.wire.applications import Deploy, Integrate
from grigri.wire.offers import Consume
from grigri.wire.status import AwaitSettled, AwaitStatus
from tests.support import why
from tests.support.plans import ask_for_plan
from tests.support.simulated_volumes import KEEPER, deploy_keeper
from tests.support.two_models import in_shop, offer_db_to_web, relate_db_to_web
from tests.support.world import DB, PLAIN, SIDECAR, WEB, endpoints

SHOP = "-m", "test:shop"
ONE_CLIENT = replace(DB, endpoints=endpoints(Endpoint("sql", "provider", "sql", limit=1)))


@pytest.fixture
def store_url(tmp_path):
    return sqlite_url(tmp_path / "store.db")


@pytest.fixture
def grigri(world, run, monkeypatch):
    """Runs a command that must succeed, with the world at rest before and after it."""

    class InWorld(Client):
        def __init__(self, model):
            self.controller, self.model = "test", (model or "default").removeprefix("test:")

        def call(self, request):
            return world.call(request, model=self.model)

        def call_route(self, route, any_release=False, **fields):
            [kind] = (each for each in (AwaitSettled, AwaitStatus) if each.route() == route)
            return asdict(self.call(kind(**fields)))

        def plan(self, request):
            return ask_for_plan(world, request, model=self.model)

        def close(self):
            pass

    def command(*line, stdin="y\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        world.settle()
        done = run(*line)
        assert done.code == 0, done.err
        world.settle()
        return done.out

    monkeypatch.setattr(Client, "for_model", InWorld)
    monkeypatch.setattr("grigri.cli.first_use.ensure_controller", lambda *_, **__: None)
    return command


def only_cause(grigri, *args):
    causes = why.causes(grigri, *args)
    assert len(causes) == 1, [(each["summary"], path(each)) for each in causes]
    return causes[0]


def heal(grigri, naming, *args):
    """There is one cause, and none after its cure."""
    only_cause(grigri, *args)
    cause = why.cure(grigri, naming, *args)
    assert why.causes(grigri, *args[-2:] if "-m" in args else ()) == []
    return cause


def path(cause):
    return [link["entity"] for link in cause["chain"]]


def set_on_units(world, application, uuid=None, **changes):
    world.settle()
    with world.engine.model(uuid or world.uuid, writes=True) as model:
        model.update_where(Unit, changes, application=application)


def block(world, application, model="default"):
    with world.engine.controller() as scope:
        uuid = scope.model_uuid(f"admin:{model}")
    set_on_units(world, application, uuid, workload=CharmStatus("blocked", "no data", world.now))


@pytest.mark.parametrize("is_leaving", [False, True])
def test_a_lost_agent_is_the_root_and_its_machine_can_be_given_up(world, grigri, is_leaving):
    world.deploy(PLAIN)
    world.settle()
    world.agent("0").silent = True
    if is_leaving:
        grigri("remove-application", "plain")
    world.advance(120)
    assert "plain/0" in heal(grigri, "machine 0 is down")["holds-up"]
    assert world.cloud.running == {}


def test_the_cure_of_a_refusal_is_for_the_model_that_was_named(world, grigri, run):
    world.deploy(PLAIN)
    refused = run("refresh", "plain", "--abort", "-m", "test:default")
    assert "'grigri refresh plain --rollback -m test:default' undoes" in refused.err


@pytest.mark.parametrize(
    ("suggested", "shown"),
    [
        ("start-machine 2", "start-machine 2 -m far:shop"),
        ("exec --all -- reboot", "exec --all -m far:shop -- reboot"),
        ("remove-machine -m controller 1 --force", "remove-machine -m far:controller 1 --force"),
        ("why -m far:shop", "why -m far:shop"),
        ("enable-ha", "enable-ha -c far"),
        ("models", "models"),
        ("ssh 0 uptime", "ssh 0 uptime"),
        ("nonsense", "nonsense"),
    ],
)
def test_a_suggested_command_gets_the_model_only_if_it_takes_one(
    run, monkeypatch, suggested, shown
):
    def refuse(_model):
        raise Conflict("not now", cure=f"run 'grigri {suggested}'")

    monkeypatch.setattr(Client, "for_model", refuse)
    assert run("wait", "-m", "far:shop").err == f"ERROR not now; run 'grigri {shown}'\n"


def test_wait_and_why_agree_on_an_instance_that_has_vanished(world, grigri, run):
    world.deploy(PLAIN)
    world.settle()
    world.cloud.running.clear()
    world.advance(400)
    assert (
        "'grigri remove-machine --force 0 -m test:default'" in run("wait", "-m", "test:default").err
    )
    assert path(heal(grigri, "has vanished", "plain/0")) == ["plain/0", "0"]


def test_a_release_that_fails_is_named_and_tried_again_at_once(world, grigri):
    grigri("add-machine")
    world.cloud.release_faults.extend([PermanentFailure("locked")] * 9)
    grigri("remove-machine", "0")
    assert only_cause(grigri)["summary"].endswith("will try again: locked")
    world.advance(60)
    world.cloud.release_faults.clear()
    heal(grigri, "locked")
    assert world.cloud.running == {}


def test_a_launch_that_was_given_up_is_retried(world, grigri):
    world.cloud.faults.extend([PassingFailure("throttled")] * 5)
    grigri("add-machine", "lxd")
    assert only_cause(grigri)["severity"] == "waiting"
    world.advance(60)
    assert path(heal(grigri, "gave up after 5 attempts: throttled", "0/lxd/0")) == ["0/lxd/0", "0"]


@pytest.mark.parametrize("what", ["its firewall rules", "lxd-profile.yaml"])
def test_what_cannot_be_applied_to_a_machine_is_a_warning_while_it_lasts(world, grigri, what):
    world.deploy(PLAIN)
    world.settle()
    for cause, summaries in (("no", [f"machine 0: cannot apply {what}: no"]), ("", [])):
        with world.engine.model(world.uuid, writes=True) as model:
            record_warning(model, "0", what, cause)
        for asked in ((), ("0",), ("plain/0",)):
            assert [each["summary"] for each in why.causes(grigri, *asked)] == summaries


def test_failed_storage_is_the_root_of_its_unit_and_is_tried_again(world, grigri, monkeypatch):
    volumes = deploy_keeper(world, monkeypatch)
    volumes.full = True
    assert only_cause(grigri)["holds-up"] == ["keeper/0"]
    assert path(only_cause(grigri, "data/0")) == ["data/0"]
    volumes.full = False
    assert path(heal(grigri, "the pool is full", "keeper/0")) == ["keeper/0", "data/0"]
    assert "start" in world.hook_names("keeper/0")


def test_storage_that_waits_for_a_failed_machine_is_no_root(world, grigri, monkeypatch):
    world.cloud.faults.append(PermanentFailure("over quota"))
    deploy_keeper(world, monkeypatch)
    assert path(only_cause(grigri, "data/0")) == ["data/0", "keeper/0", "0"]
    heal(grigri, "over quota")


def test_a_volume_that_cannot_be_destroyed_is_tried_again(world, grigri, monkeypatch):
    def refuse(_name):
        raise PermanentFailure("it has snapshots")

    volumes = deploy_keeper(world, monkeypatch)
    volumes.destroy = refuse
    grigri("remove-application", "keeper", "--destroy-storage")
    del volumes.destroy
    heal(grigri, "it has snapshots")
    assert volumes.held == {}


def test_a_subordinate_whose_storage_cannot_be_had_is_removed(world, grigri):
    world.deploy(PLAIN, to=("lxd",))
    world.deploy(replace(SIDECAR, storage=KEEPER.storage), storage={"data": "loop"})
    grigri("integrate", "sidecar", "plain")
    why.cure(grigri, "needs a loop device")
    assert "error" not in [each["severity"] for each in why.causes(grigri)]


@pytest.mark.parametrize(("unit", "held"), [("plain/0", []), ("sidecar/0", ["plain/0"])])
@pytest.mark.slow
def test_a_removal_that_is_stuck_on_a_hook_goes_on_without_it(world, grigri, unit, held):
    world.deploy(PLAIN)
    world.deploy(SIDECAR)
    grigri("integrate", "sidecar", "plain")
    world.failing_hooks.add((unit, "stop"))
    grigri("remove-application", "plain", "sidecar")
    assert {"plain", *held} <= set(only_cause(grigri)["holds-up"])
    heal(grigri, "failed during a removal", "plain")
    assert world.status()["applications"] == {}


@pytest.mark.slow
def test_a_removal_is_followed_through_its_relation_to_the_other_side(world, grigri):
    world.deploy(DB)
    world.deploy(WEB)
    grigri("integrate", "web", "db")
    world.failing_hooks.add(("web/0", "data-relation-broken"))
    grigri("remove-application", "db")
    world.failing_hooks.clear()
    assert path(heal(grigri, "relation-broken", "db")) == ["db", "web:data db:sql", "web/0"]
    assert list(world.status()["applications"]) == ["web"]


@pytest.mark.parametrize(
    "removal", ["remove-relation web db", "remove-unit web/0", "remove-application web"]
)
@pytest.mark.slow
def test_a_removal_whose_hooks_do_not_end_names_a_way_to_force_it(world, grigri, removal):
    world.deploy(DB)
    world.deploy(WEB)
    grigri("integrate", "web", "db")
    world.agent("1").silent = True
    grigri(*removal.split())
    cause = next(each for each in why.causes(grigri, "web") if "removed" in each["summary"])
    command = cause["advice"].split("'")[1]
    assert command in grigri("why", "web")
    grigri(*command.split()[1:])
    world.advance(61)
    assert not [each for each in why.causes(grigri) if "removed" in each["summary"]]


@pytest.mark.parametrize("is_leaving", [False, True])
@pytest.mark.slow
def test_a_cure_covers_more_units_than_are_read(world, grigri, monkeypatch, is_leaving):
    for module in ("explaining", "removals"):
        monkeypatch.setattr(f"grigri.operations.status.why.{module}.MAX_SUSPECTS", 2)
    world.failing_hooks = {(f"plain/{number}", "start") for number in range(3)}
    world.deploy(PLAIN, num_units=3)
    if is_leaving:
        grigri("remove-application", "plain")
    world.settle()
    world.failing_hooks.clear()
    heal(grigri, "the start hook of plain failed")


@pytest.mark.parametrize("cloud", ["local", "simulated"])
def test_only_on_the_local_cloud_is_a_snap_blamed_on_the_cloud(world, grigri, cloud):
    world.deploy(PLAIN)
    failure = HookFailure("install", "exit status 1", "snap: command not found")
    set_on_units(world, "plain", failure=failure)
    with world.engine.model(world.uuid, writes=True) as model:
        model.update(model.cloud_binding, spec=replace(model.cloud_binding.spec, type=cloud))
    advice = only_cause(grigri, "-m", "default")["advice"]
    assert ("use LXD" in advice) == (cloud == "local")
    assert "'grigri debug-log -i plain/0 -m default'" in grigri("why", "-m", "default")


def test_a_charm_that_blocks_on_a_snap_is_told_what_forbids_snaps(world, grigri, monkeypatch):
    world.deploy(PLAIN)
    world.settle()
    set_on_units(world, "plain", workload=CharmStatus("blocked", "cannot install snaps", world.now))
    with world.engine.model(world.uuid, writes=True) as model:
        model.update(model.cloud_binding, spec=replace(model.cloud_binding.spec, type="local"))
    obstacle = SnapObstacle("uidmap is not installed", "sudo apt-get install uidmap", True)
    runtime = replace(world.cloud.runtime(None), snap_obstacle=obstacle)
    monkeypatch.setattr(world.cloud, "runtime", lambda base: runtime)
    cause = only_cause(grigri, "-m", "default")
    assert "uidmap is not installed" in cause["advice"] and "deploy again" in cause["advice"]
    assert cause["cures"] == ["sudo apt-get install uidmap"]


def test_a_consumed_offer_can_meet_an_endpoint(world, grigri):
    offer_db_to_web(world)
    in_shop(world, Consume("default.db"))
    block(world, "web", "shop")
    cause = why.cure(grigri, "web is blocked", *SHOP)
    assert cause["cures"] == ["grigri integrate web:data db:sql -m test:shop"]
    assert "data-relation-joined" in world.hook_names("web/0")


def test_a_provider_at_its_limit_is_not_suggested(world, grigri):
    world.deploy(ONE_CLIENT)
    world.deploy(WEB)
    world.deploy(WEB, name="blog")
    grigri("integrate", "web", "db")
    block(world, "blog")
    assert only_cause(grigri)["cures"] == []


@pytest.mark.slow
def test_an_offer_that_was_removed_is_let_go_of(world, grigri):
    relate_db_to_web(world)
    grigri("remove-offer", "db", "--force", "-y")
    heal(grigri, "has been removed", "db", *SHOP)


def test_an_offer_in_error_leads_to_its_own_model(world, grigri):
    world.failing_hooks.add(("db/0", "start"))
    relate_db_to_web(world)
    assert "'grigri why -m test:admin/default'" in only_cause(grigri, *SHOP)["advice"]


def test_an_offer_that_refused_a_relation_says_why(world, grigri):
    offer_db_to_web(world, ONE_CLIENT)
    in_shop(world, Deploy(world.upload(WEB), name="blog"))
    for name in ("web", "blog"):
        in_shop(world, Integrate(name, "default.db"))
    assert "limit of 1" in only_cause(grigri, *SHOP)["summary"]
