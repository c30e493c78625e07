"""`wait-for` and `wait --for`, on a simulated model that changes while they hold a long poll."""

import pytest

from grigri.client import Client
from grigri.domain.errors import NotFound
from grigri.domain.status import CharmStatus
from grigri.store.records.applications import Application, Unit
from grigri.wire.applications import AddUnits, RemoveApplications, RemoveUnits
from grigri.wire.changes import AwaitChange, ReadChanges
from grigri.wire.connection import Unreachable
from grigri.wire.models import AddModel, DestroyModel
from tests.support.in_process import connect
from tests.support.world import PLAIN, SIDECAR


@pytest.fixture
def meanwhile():
    """What happens next each time that the command has to wait."""
    return []


@pytest.fixture
def sent():
    return []


@pytest.fixture
def grigri(world, run, monkeypatch, meanwhile, sent):
    command = connect(world, run, monkeypatch)
    call = Client.call

    def go_on():
        meanwhile.pop(0)()
        world.settle()

    def call_or_wait(client, request):
        sent.append(type(request))
        if getattr(request, "wait", 0):
            go_on()
        try:
            return call(client, request)
        except NotFound:
            if meanwhile:
                go_on()
            raise

    monkeypatch.setattr(Client, "call", call_or_wait)
    yield command
    assert not meanwhile


@pytest.fixture
def store_url(tmp_path):
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture
def plain(world):
    world.deploy(PLAIN)
    world.settle()


def set_status(world, state, message="", *, kind=Unit, **filters):
    with world.engine.model(world.uuid, writes=True) as model:
        field = "workload" if kind is Unit else "status"
        model.update_where(kind, {field: CharmStatus(state, message, world.now)}, **filters)


def test_it_waits_for_an_application_to_exist_and_be_active(grigri, world, meanwhile):
    meanwhile += [lambda: world.deploy(PLAIN), lambda: set_status(world, "active")]
    done = grigri("wait-for", "application", "plain")
    assert (done.code, done.out) == (0, "properties:\n  life: alive\n  status: active\n")
    assert done.err.splitlines() == [
        'application "plain" not found, waiting...',
        'application "plain" found with "unknown", waiting...',
        'Application "plain" is running',
    ]


@pytest.mark.parametrize("words", ["unit plain/0", "machine 0", "model test:admin/default"])
def test_a_goal_that_is_reached_takes_one_request(grigri, world, plain, sent, words):
    set_status(world, "active")
    done = grigri("wait-for", *words.split(), "--summary=false")
    assert (done.code, done.out, done.err, sent) == (0, "", "", [ReadChanges])


def test_the_model_is_read_again_only_when_it_has_changed(grigri, world, plain, meanwhile, sent):
    meanwhile += [lambda: None, lambda: None, lambda: world.call(AddUnits("plain"))]
    assert grigri("wait-for", "model", "default", "--query", "len(units)==2").code == 0
    assert sent == [ReadChanges, *[AwaitChange] * 3, ReadChanges]


def test_it_outlasts_a_controller_that_is_away(grigri, world, plain, meanwhile):
    def refuse():
        raise Unreachable("cannot reach the controller")

    meanwhile += [refuse, refuse, lambda: set_status(world, "active")]
    assert grigri("wait-for", "unit", "plain/0").code == 0


def test_it_waits_for_a_model_to_be_added(grigri, world, meanwhile):
    meanwhile.append(lambda: world.call(AddModel("later")))
    done = grigri("wait-for", "model", "later")
    assert done.err == 'model "later" not found, waiting...\nmodel "later" is running\n'
    assert 'model "admin/never" not found' in grigri("wait-for", "unit", "a/0", "-mnever").err


@pytest.mark.parametrize("words", ["application plain", "unit plain/0", "model default"])
@pytest.mark.parametrize("life", ["dead", "other"])
def test_a_removal_ends_the_wait_and_succeeds_only_if_it_was_the_goal(
    grigri, world, plain, meanwhile, words, life
):
    is_of_model = words == "model default"
    meanwhile.append(
        lambda: world.call(DestroyModel() if is_of_model else RemoveApplications(("plain",)))
    )
    done = grigri("wait-for", *words.split(), "--query", f'life=="{life}"')
    if life == "dead":
        assert (done.code, done.out) == (0, "") and done.err.endswith('" has been removed\n')
    else:
        assert done.code == 1 and f"ERROR {words} removed before" in done.err


@pytest.mark.parametrize("words", ["application gone", "unit gone/0", "machine 7", "model gone"])
def test_a_removal_that_is_already_over_ends_the_wait_for_it(grigri, words):
    done = grigri("wait-for", *words.split(), "--query", 'life == "dead"')
    assert (done.code, done.out) == (0, "") and "not found, so it counts as removed" in done.err


def test_a_timeout_gives_the_values_and_the_reason(grigri, world, plain):
    set_status(world, "blocked", "needs a database")
    done = grigri("wait-for", "application", "plain", "--timeout", "0", "-q", "-m", "default")
    assert (done.code, done.out) == (1, "")
    assert done.err == (
        'ERROR timed out waiting for "plain" to reach goal state: life is "alive", '
        'status is "blocked"; plain/0: blocked: needs a database; '
        "'grigri why -m default' says more\n"
    )


def test_a_timeout_gives_a_hooks_failure_or_says_that_there_is_no_such_entity(grigri, world):
    world.failing_hooks.add(("plain/0", "install"))
    world.deploy(PLAIN)
    world.settle()
    said = grigri("wait-for", "unit", "plain/0", "--timeout", "0").err
    assert 'workload-status is "error"; plain/0: hook failed: "install"' in said
    for kind, name in (("machine", "7"), ("model", "never")):
        said = grigri("wait-for", kind, name, "--timeout", "0").err
        assert f'goal state: {kind} "{name}" not found; run' in said


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("wait-for unit", 2, "no name specified"),
        ("wait-for units a/0", 2, "use application, machine, model or unit"),
        ("wait-for unit a", 2, "write it like mysql/0"),
        ("wait-for machine a", 2, "invalid machine id"),
        ("wait-for application a/0", 2, "invalid application name"),
        ("wait-for model test:", 2, "is not a valid name"),
        ("wait-for model a -m b", 2, "leave out --model"),
        ("wait-for unit a/0 --query status", 1, "column 1: a unit has no identifier"),
        ("wait-for unit a/0 --query=", 1, "it ends too soon"),
        ("wait --for error", 2, "use one of: active, blocked"),
    ],
)
def test_bad_input_is_refused_with_no_controller(run, line, code, said):
    done = run(*line.split())
    assert done.code == code and said in done.err and done.err.count("\n") == 1


def test_wait_for_a_status_needs_it_of_every_unit(grigri, world, plain, meanwhile):
    world.call(AddUnits("plain"))
    meanwhile += [
        lambda: set_status(world, "active", name="plain/0"),
        lambda: set_status(world, "blocked", name="plain/1"),
        lambda: set_status(world, "active", name="plain/1"),
    ]
    assert grigri("wait", "--for", "active").code == 0


def test_wait_for_a_status_says_what_has_another(grigri, world, plain):
    def pending(status, *names):
        said = grigri("wait", "--for", status, "--timeout", "0", *names).err
        return said.partition("waiting for ")[2].partition("; 'grigri why'")[0] or said

    assert pending("active") == "plain/0: its charm has set no status"
    assert pending("unknown") == ""
    set_status(world, "active")
    set_status(world, "blocked", "needs a licence", kind=Application)
    world.deploy(SIDECAR)
    assert pending("active") == "plain: blocked: needs a licence; sidecar: has no units"
    assert pending("active", "plain/0") == pending("active", "0") == ""
    assert pending("blocked", "plain") == "plain/0: active"
    world.call(RemoveUnits(("plain/0",)))
    world.settle()
    assert "plain/0 has been removed, so it cannot be active" in pending("active", "plain/0")


def test_wait_for_a_status_fails_at_once_on_an_error(grigri, world, meanwhile):
    world.failing_hooks.add(("plain/0", "install"))
    meanwhile.append(lambda: None)
    world.deploy(PLAIN)
    done = grigri("wait", "--for", "active")
    assert done.code == 1 and 'plain/0: hook failed: "install"' in done.err
