"""fire, set-leader and injected faults, with real hooks. The tests share one model, in order."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

METADATA = """\
name: probe
summary: Notes its hooks
description: For tests
provides: {out: {interface: probe}}
requires: {in: {interface: probe}}
storage: {data: {type: filesystem, multiple: {range: 0-2}}}
"""
CONFIG = "options: {script: {type: string, default: ''}}\n"
SCRIPT = """\
note() { echo "$@" >> "/var/tmp/${JUJU_UNIT_NAME%/*}-${JUJU_UNIT_NAME#*/}"; }
note $hook $JUJU_REMOTE_UNIT
case $hook in
    out-relation-created) relation-set port=5432 ;;
    in-relation-joined) note "port=$(relation-get port)" ;;
esac
[ ! -e /var/tmp/script ] || . /var/tmp/script
"""


@pytest.fixture(scope="module")
def model(shared_model, tmp_path_factory):
    files = {"metadata.yaml": METADATA, "config.yaml": CONFIG}
    charm = write_shell_charm(tmp_path_factory.mktemp("probe"), SCRIPT, files)
    shared_model("add-machine")
    shared_model("deploy", charm, "web", "--to", "0")
    shared_model("deploy", charm, "db", "-n", "2", "--to", "0,0")
    shared_model.wait()
    return shared_model


def prepare(model, script=""):
    """Forget the notes so far, and have every hook run this."""
    model.shell("0", f"rm -f /var/tmp/*-[0-9]; cat > /var/tmp/script <<'END'\n{script}\nEND")


def notes(model, unit):
    return model.shell("0", f"cat /var/tmp/{unit.replace('/', '-')} || true").splitlines()


def test_a_held_unit_is_seen_to_join_before_it_has_written_its_data(model):
    prepare(model)
    model("inject-fault", "hold-hooks", "db", "--hook", "out-relation-*")
    model("integrate", "web:in", "db:out")
    model.wait()
    assert [line for line in notes(model, "web/0") if "=" in line] == ["port=", "port="]
    held = "held before out-relation-created by an injected fault"
    assert f"({held})" in model("status")
    assert f"db/1 is {held}" in model.run("why").stdout
    assert model.shell("db/0", "relation-ids out") == "out:0\n"

    model("clear-faults")
    model.wait()
    assert model.shell("web/0", "relation-get -r 0 port db/1") == "5432\n"


def test_a_fired_hook_has_its_context_and_commits_only_if_it_succeeds(model):
    script = """
        echo $hook $JUJU_RELATION_ID $JUJU_REMOTE_UNIT: $(relation-list); echo careful >&2
        state-set last=$hook
        [ $hook != in-relation-broken ] || exit 7
    """
    prepare(model, script)
    done = model.run("fire", "web/0", "in-relation-departed", "--remote-unit", "db/1")
    assert done.stdout == "in-relation-departed in:0 db/1: db/0\n"
    assert (done.returncode, done.stderr) == (0, "careful\n")

    done = model.run("fire", "web/leader", "in-relation-broken", "--relation", "in:0")
    assert (done.returncode, done.stdout) == (7, "in-relation-broken in:0 :\n")
    assert done.stderr.endswith('ERROR hook "in-relation-broken" failed on web/0: exit status 7\n')
    model.wait()
    kept = model.shell("web/0", "state-get last; relation-list -r 0")
    assert kept.split() == ["in-relation-departed", "db/0", "db/1"]


def test_storage_and_secret_hooks_can_be_fired(model):
    prepare(model)
    model("add-storage", "web/0", "data=rootfs")
    model.shell("web/0", "secret-add --label key value=one")
    model.wait()
    prepare(model, "echo $JUJU_STORAGE_ID $JUJU_SECRET_LABEL $JUJU_SECRET_REVISION")
    assert model("fire", "web/0", "data-storage-detaching") == "data/0\n"
    assert model("fire", "web/0", "secret-expired") == "key 1\n"


def test_the_leader_moves_and_both_units_hear_of_it(model):
    prepare(model, "note $(is-leader)")
    [old] = [name for name in ("db/0", "db/1") if model.unit(name).get("leader")]
    new = "db/1" if old == "db/0" else "db/0"
    model("set-leader", new, "--timeout", "45s")  # Less than a lease, so the old one resigned.
    model.wait()
    assert notes(model, old) == ["leader-settings-changed", "False"]
    assert notes(model, new) == ["leader-elected", "True"]


@pytest.mark.parametrize(
    ("fault", "runs"),
    [
        (["repeat-hook"], ["read", "wrote", "read x", "wrote"]),
        (["kill-hook"], ["read", "wrote", "read", "wrote"]),
        (["kill-hook", "--at-call", "2"], ["read", "read", "wrote"]),
    ],
)
def test_an_interrupted_hook_runs_again_at_once(model, fault, runs):
    key = "".join(fault)
    prepare(model, f"note read $(state-get {key}); state-set {key}=x; note wrote")
    model("model-config", "automatically-retry-hooks=false")
    model("inject-fault", *fault, "web/0")
    model("config", "web", f"script={key}")
    model.wait()
    assert [line for line in notes(model, "web/0") if line != "config-changed"] == runs
    assert model.json("faults")[-1]["triggered"] == {"web/0": "config-changed"}


def test_a_fault_of_an_application_meets_the_install_of_a_new_unit(model):
    prepare(model)
    model("inject-fault", "repeat-hook", "db", "--hook", "install")
    model("add-unit", "db", "--to", "0")
    model.wait()
    assert notes(model, "db/2")[:3] == ["install", "install", "out-relation-created"]
    assert "install on db/2" in model("faults")


def test_a_fired_hook_does_not_run_once_its_relation_has_gone(model):
    prepare(model)
    [blocker] = model.json("exec", "-u", "web/0", "--background", "sleep 600").values()
    eventually(lambda: "running" in model("operations", "--units", "web/0"))
    with ThreadPoolExecutor() as pool:
        fired = pool.submit(model.run, "fire", "web/0", "in-relation-created")
        eventually(lambda: "pending" in model("operations", "--units", "web/0"))
        model("remove-relation", "web", "db")
        model("cancel-task", blocker["id"])
    assert "the unit left relation 0 before its turn" in fired.result().stderr
    model.wait()
    assert "in-relation-created" not in notes(model, "web/0")
