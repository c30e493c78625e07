"""The forms of arguments that Juju takes, and what commands then do, on the simulation."""

import json
import math
import time
from dataclasses import replace
from unittest.mock import Mock

import pytest

from grigri.cli import catalog
from grigri.cli.parsing import parse
from grigri.client import Client
from grigri.domain.charm import Action, ResourceNeed
from grigri.domain.errors import Interrupted, Unavailable
from grigri.domain.names import MAX_NAME_LENGTH, unit_tag
from grigri.wire.access import GrantModel, ReadAuditLog
from grigri.wire.agent import FinishTask, SendLogs
from grigri.wire.hooks import SetStatus
from grigri.wire.models import AddModel, ShowModel
from grigri.wire.status import LogRecord
from grigri.wire.tasks import AwaitOperation
from tests.support.accounts import add_user
from tests.support.in_process import connect
from tests.support.simulated_volumes import KEEPER
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, PLAIN, SIDECAR, WEB

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture
def cli(world, run, monkeypatch):
    return connect(world, run, monkeypatch)


@pytest.fixture
def grigri(world, cli):
    def command(*line):
        world.settle()
        done = cli(*line)
        assert done.code == 0, done.err
        world.settle()
        return done.out

    return command


def test_a_grant_on_several_models_changes_all_or_none(world, cli):
    def levels():
        found = (world.call(ShowModel(), model=name).users for name in "abc")
        return [users["bob"].access if "bob" in users else None for users in found]

    add_user(world, "bob")
    add_user(world, "ann")
    for name in "abc":
        world.call(AddModel(name))
        world.call(GrantModel("ann", "admin" if name != "c" else "write"), model=name)
    world.call(GrantModel("bob", "write"), model="b")
    assert '"admin/b": user already has' in cli("grant", "bob", "write", "a", "b", "c").err
    for verb in ("grant", "revoke"):
        done = cli(
            verb, "bob", "admin" if verb == "grant" else "read", "admin/b", "admin/c", user="ann"
        )
        assert 'admin access to model "admin/c"' in done.err
    assert levels() == [None, "write", None]
    assert cli("grant", "bob", "admin", "c", "b", "a", "a").code == 0
    assert levels() == ["admin"] * 3
    assert cli("revoke", "bob", "write", "a", "c").code == 0
    assert levels() == ["read", "admin", "read"]
    entries = [each for each in world.call(ReadAuditLog()) if each.request == "revoke-model"]
    assert sorted(each.model for each in entries) == ["admin/a", "admin/c"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "going"),
    [
        ("remove-machine 0 --force", "machine 0, machine 0/lxd/0, unit keeper/0, unit sidecar/0"),
        ("remove-application keeper", "unit keeper/0, unit sidecar/0, machine 0/lxd/0"),
        ("remove-unit keeper/0 --destroy-storage", "unit sidecar/0, machine 0/lxd/0"),
    ],
)
def test_a_prompt_names_all_that_would_go(world, cli, grigri, line, going):
    world.deploy(KEEPER, to=("lxd",))
    world.deploy(SIDECAR)
    grigri("integrate", "keeper", "sidecar")
    before, done = world.dump(), cli(*line.split(), stdin="n\n")
    assert all(f"remove {each}\n" in done.err for each in going.split(", ")), done.err
    assert "storage data/0" in done.err and "aborted" in done.err
    assert world.dump() == before


@pytest.mark.slow
@pytest.mark.parametrize("no_wait", [[], ["--no-wait"]])
def test_no_wait_decides_whether_a_forced_machines_hooks_run(world, grigri, no_wait):
    world.deploy(PLAIN, to=("lxd",))
    grigri("remove-machine", "0", "--force", "--no-prompt", *no_wait)
    assert ("stop" in world.hook_names("plain/0"), world.cloud.running) == (not no_wait, {})


@pytest.mark.slow
@pytest.mark.parametrize("timeout", ["0", "50ms"])
def test_a_forced_destruction_skips_a_hung_hook_at_its_timeout(world, grigri, monkeypatch, timeout):
    def call_and_settle(client, request, call=Client.call):
        reply = call(client, request)
        world.settle()
        return reply

    world.deploy(PLAIN)
    world.settle()
    world.agent("0").silent = True
    monkeypatch.setattr(Client, "call", call_and_settle)
    grigri("destroy-model", "default", "--no-prompt", "--force", "--timeout", timeout)
    assert world.cloud.running == {}


@pytest.mark.slow
def test_a_forced_relation_goes_at_once_and_its_hooks_still_run(world, grigri):
    world.deploy(DB)
    world.deploy(WEB)
    grigri("integrate", "web", "db")
    world.agent("1").silent = True
    grigri("remove-relation", "web", "db", "--force")
    assert "data" not in world.status()["applications"]["web"].get("relations", {})
    world.agent("1").silent = False
    world.settle()
    assert world.hook_names("web/0")[-2:] == ["data-relation-departed", "data-relation-broken"]


@pytest.mark.slow
def test_the_longest_name_works_wherever_a_name_does(world, grigri):
    name = "d" * MAX_NAME_LENGTH
    world.deploy(DB, name=name, num_units=2)
    world.deploy(WEB)
    for line in (
        f"integrate web {name}",
        f"offer {name}:sql",
        f"show-unit {name}/0",
        f"show-status-log {name}/0",
        f"debug-log -i {name}/0 -x {name}",
        f"exec -u {name}/0,{name}/leader --background true",
        f"resources {name}/0",
        f"status {name}/0",
        f"wait {name}/0",
        f"why {name}/0",
        f"remove-unit {name}/1 --no-prompt",
    ):
        grigri(*line.split())
    assert list(world.status()["applications"][name]["units"]) == [f"{name}/0"]


@pytest.mark.slow
def test_the_log_is_filtered_by_names_that_look_like_tags_or_like_each_other(world, grigri):
    names = ["application-web", "machine-learning", "unit-tests", "web", "web-2fa"]
    grigri("add-machine")
    for name in names:
        world.deploy(PLAIN, name=name, to=("0",))
    records = [LogRecord(1, unit_tag(f"{name}/0"), "INFO", "m", name) for name in names]
    world.agent("0").call(SendLogs([*records, LogRecord(1, "machine-0", "INFO", "m", "host")]))

    def logged(*flags):
        lines = grigri("debug-log", "--include-module", "m", *flags).splitlines()
        return [line.split()[-1] for line in lines]

    for name in names:
        for form in (name, f"{name}/0", f"{name}/*", f"unit-{name}-0"):
            assert logged("-i", form) == [name]
    assert logged("-x", "web", "-x", "0") == [name for name in names if name != "web"]
    assert logged("-i", "machine-*") == logged("-i", "machine-0") == ["host"]
    assert logged("-i", "web*") == ["web", "web-2fa"]
    assert logged("-i", "*-2fa-*") == ["web-2fa"]


def test_resources_takes_a_unit(world, cli, grigri):
    world.deploy(replace(PLAIN, resources={"site": ResourceNeed("file", "site.tar")}))
    assert grigri("resources", "plain/0").split() == ["Resource", "Revision", "site", "-"]
    [listed] = json.loads(grigri("resources", "plain/0", "--format", "json"))
    assert listed["name"] == "site"
    assert 'unit "plain/7" not found' in cli("resources", "plain/7").err


@pytest.mark.slow
def test_storage_takes_machines_with_a_kind(world, cli, grigri):
    world.deploy(KEEPER, num_units=2)
    listed = json.loads(grigri("storage", "--filesystem", "1", "--format", "json"))
    assert list(listed["storage"]) == ["data/1"]
    assert cli("storage", "1").code == 2


def test_a_pool_that_is_not_in_use_takes_another_type(world, cli, grigri):
    grigri("create-storage-pool", "quick", "tmpfs")
    grigri("update-storage-pool", "quick", "type=rootfs")
    assert json.loads(grigri("storage-pools", "--format", "json"))["quick"]["provider"] == "rootfs"
    assert "no storage provider" in cli("update-storage-pool", "quick", "type=nfs").err
    world.deploy(KEEPER, storage={"data": "quick"})
    assert "it is used by" in cli("update-storage-pool", "quick", "type=tmpfs").err


def test_bind_takes_its_bindings_as_one_word(world, grigri):
    world.deploy(WEB)
    grigri("add-space", "inner")
    grigri("bind", "web", "inner data=alpha", "--force")
    bindings = world.status()["applications"]["web"]["endpoint-bindings"]
    assert (bindings[""], bindings["data"]) == ("inner", "alpha")


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        ("run a/0 b --wait=0s", math.inf),
        ("run a/0 b --wait=-1s", math.inf),
        ("run a/0 b --wait=2m", 120),
        ("exec --all ls --wait 0", math.inf),
        ("show-task 1 --wait=0s", math.inf),
        ("show-operation 1 --wait=-1s", 0),
    ],
)
def test_a_wait_of_zero_has_no_limit(store_url, line, seconds):
    name, *words = line.split()
    assert parse(catalog.load(name), words).wait == seconds


@pytest.mark.parametrize(
    ("line", "ends"),
    [
        ("run db/0 backup --wait 0", True),
        ("run db/0 backup", False),
        ("exec --unit db/0 --wait 0 ls", True),
        ("exec --unit db/0 ls", False),
    ],
)
def test_only_a_wait_of_zero_outlasts_a_task_of_hours(world, cli, monkeypatch, line, ends):
    world.deploy(replace(DB, actions={"backup": Action("Backs up", {"type": "object"})}))
    world.settle()
    call, polls = Client.call, []

    def an_hour_for_each_poll(client, request):
        if isinstance(request, AwaitOperation):
            polls.append(request)
            if len(polls) == 3:
                world.agent("0").call(FinishTask(request.task, "completed", {"return-code": 0}))
        return call(client, request)

    clock = Mock(monotonic=lambda: time.monotonic() + 3600 * len(polls))
    monkeypatch.setattr("grigri.client.tasks.time", clock)
    monkeypatch.setattr(Client, "call", an_hour_for_each_poll)
    done = cli(*line.split())
    assert (done.code, "timed out" in done.err) == ((0, False) if ends else (1, True))


@pytest.mark.slow
def test_offers_are_picked_by_their_whole_name_and_by_who_may_consume_them(world, grigri):
    def picked(*words):
        return list(json.loads(grigri("offers", *words, "--format", "json")))

    world.deploy(DB)
    add_user(world, "bob")
    for name, level in (("db", "read"), ("db-east", "consume")):
        grigri("offer", "db:sql", name)
        grigri("grant", "Bob@local", level, f"default.{name}")
    assert picked("db") == ["db"]
    assert picked("--allowed-consumer", "BOB") == ["db-east"]


@pytest.mark.slow
def test_a_consumed_offers_history_is_what_its_consumer_could_see(world, cli, grigri):
    def history():
        line = "show-status-log -m shop --type saas db --format json"
        return [each["message"] for each in json.loads(grigri(*line.split()))]

    def set_status(message):
        world.advance(1)
        world.agent("0").call(SetStatus("db/0", "active", message, application=True))

    relate_db_to_web(world)
    for message in ("one", "two"):
        set_status(message)
    assert history() == ["one", "two"]
    grigri("remove-offer", "db", "--force", "-y")
    set_status("three")
    assert history() == ["offer has been removed"]
    assert "not found" in cli("show-status-log", "--type", "saas", "db").err


@pytest.mark.slow
def test_zero_stands_for_a_flags_default(world, grigri):
    world.deploy(PLAIN)
    grigri("add-secret", "key", "value=one")
    grigri("exec", "--all", "--background", "true")
    for line, zeros in {
        "show-status-log plain/0": "-n 0 --days 0",
        "operations": "--limit 0",
        "show-secret key --reveal": "--revision 0",
    }.items():
        assert grigri(*line.split(), *zeros.split()) == grigri(*line.split()) != ""


def test_other_forms_that_juju_takes(world, cli, grigri):
    add_user(world, "bob")
    grigri("grant-cloud", "bob", "addmodel", "simulated")
    assert "already has" in cli("grant-cloud", "bob", "add-model", "simulated").err
    assert grigri("operations", "--status", "error", "--format", "json") == "{}\n"
    grigri("add-secret", "key", "value=one")
    assert grigri("show-secret", "key", "--revision", "1") == grigri("show-secret", "key")
    assert "revision 2" in cli("show-secret", "key", "--revision", "2").err


def test_a_secrets_file_wins_over_the_command_line(grigri, tmp_path):
    (file := tmp_path / "secret.yaml").write_text("value: filed")
    grigri("add-secret", "key", "value=typed", "--file", str(file))
    assert "value: filed" in grigri("show-secret", "key", "--reveal")


def test_a_date_is_in_utc_and_a_revision_of_minus_one_is_none(store_url):
    line = ["a/0", "--from-date", "1970-01-02"]
    assert parse(catalog.load("show-status-log"), line).from_date == 86400
    assert parse(catalog.load("deploy"), ["web", "--revision=-1"]).revision is None


@pytest.mark.parametrize(("error", "calls"), [(Unavailable, 3), (Interrupted, 1)])
def test_status_tries_again_unless_the_client_has_already_waited(cli, monkeypatch, error, calls):
    monkeypatch.setattr(Client, "call", call := Mock(side_effect=error("no answer")))
    assert cli("status", "--retry-count", "2", "--retry-delay", "0s").code == 1
    assert call.call_count == calls
