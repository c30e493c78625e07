"""Hook tools, called by real shells through the real shim."""

from pathlib import Path

import pytest

from grigri.domain.status import MAX_MESSAGE_LENGTH
from grigri.wire.resources import ResourceFile
from grigri.wire.tasks import LogTask
from tests.agent.stand_in import Machine
from tests.agent.views import relation
from tests.support.waiting import eventually

URI = "secret:" + "a" * 20


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("tools"))
    machine.bags = {(1, "pg/0"): {"host": "a"}, (1, "pg"): {"name": "b"}}
    relations = {1: relation(members={"pg/0": 1}, via="192.0.2.0/24")}
    config = {"port": 80, "on": True, "unset": None}
    machine.deploy("app/0", relations=relations, config=config)
    machine.deploy("app/1", relations=relations, leader=False)
    yield machine
    machine.close()


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("config-get port; config-get on; config-get unset", "80\nTrue"),
        ("config-get", '"on": true\nport: 80'),
        ("config-get --all --format=json", '{"on":true,"port":80,"unset":null}'),
        ("config-get nothing --format json", "null"),
        ("config-get port -o out; cat out", "80"),
        ("config-get -ao out --format json; cat out", '{"on":true,"port":80,"unset":null}'),
        ("config-get port -o ''", "80"),
        ("is-leader --format=yaml", "true"),
        ("which is-leader | grep -o 'tools/unit.*'", "tools/unit-app-0/is-leader"),
        ("echo $JUJU_ACTION_NAME $JUJU_DISPATCH_PATH", "juju-exec"),
        ("state-set '' ' s = t ' --file ''; state-delete; state-get s --format json", '"t"'),
        ("open-port 0; opened-ports | grep ^0; close-port 0", "0/tcp"),
        ("open-port 20-29; close-port 25; opened-ports | grep ^20; close-port 20-29", "20-29/tcp"),
        (
            "goal-state --format json",
            '{"units":{"app/0":{"status":"active","since":"1970-01-02 00:00:00Z"}},"relations":{}}',
        ),
        ("LC_ALL=xx_XX.UTF-8 env is-leader 2>&1", "True"),
        ("leader-set a=1 b=2; leader-set b=; leader-get --format=json", '{"a":"1"}'),
        ("relation-ids db; relation-list -r db:1; relation-list -r1 --app", "db:1\npg/0\npg"),
        ("relation-get -r 1 host pg/0; relation-get -r 1 --app - pg", "a\nname: b"),
        ("relation-set -r 1 k=v=w; relation-get -r 1 k app/0", "v=w"),
        (
            r"printf '\357\273\277n: 010 # note\r\nb: yes\r\n' | relation-set -r 1 --app --file -;"
            "relation-get -r 1 --app --format=json - app",
            '{"b":"yes","n":"010"}',
        ),
        ("relation-set --help | grep -c -- --file", "1"),
        (r"state-set x=$'a\n\377\"'; state-get x --format=json", '"a\\n\ufffd\\""'),
        (r"""echo '{"e":"\ud83d\ude00","f":null}' | state-set --file -; state-get e""", "😀"),
        ("state-set y=1; state-delete y; state-get y --format=json", '""'),
        ("status-get; status-get --format=json", 'active\n{"status":"active"}'),
        (
            "status-get --application=true --format=json",
            '{"application-status":{"status":"active","units":{"app/0":{"status":"active"}}}}',
        ),
        ("unit-get private-address; network-get db --egress-subnets", "10.0.0.5\n10.0.0.5/32"),
        ("network-get db -r 1 --egress-subnets", "192.0.2.0/24"),
        ("network-get ring -r 1 --egress-subnets", "10.0.0.5/32"),
        ("network-get db --format yaml | grep -c ' address: '", "1"),
        (
            "open-port 80; open-port 7-9/udp; close-port 80 --endpoints db;"
            "opened-ports --endpoints",
            "80/tcp (ring)\n7-9/udp (*)",
        ),
        ("goal-state | grep since", "    since: 1970-01-02 00:00:00Z"),
        ("for n in $(seq 20); do state-set p$n=1 & done; wait; state-get | grep -c ^p", "20"),
        (
            r"""printf '{"big":"%02000000d"}' 0 | state-set --file -; state-get big | wc -c;"""
            "state-delete big",
            "2000001",
        ),
        ("timeout -s KILL 0.1 state-set --file - < <(sleep 0.2); is-leader", "True"),
    ],
)
@pytest.mark.slow
def test_a_tool_prints_what_jujus_does(machine, command, output):
    assert machine.run("app/0", command).results.get("stdout") == f"{output}\n"


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        (
            "relation-get -r db:9 - pg/0",
            2,
            'invalid value "db:9" for option -r: relation not found',
        ),
        ("relation-list --relation 9", 2, "for option --relation: relation not found"),
        ("relation-list -r db:x", 2, "invalid relation id"),
        ("relation-set -r 1 a=1 a=2", 2, 'key "a" specified more than once'),
        ("storage-add data data", 2, 'storage "data" specified more than once'),
        ("network-get ''", 2, "no binding name specified"),
        ("secret-add", 2, "missing secret value or filename"),
        ("secret-add ab=c", 2, "key number 1 of the secret is not valid"),
        ("secret-add key=a --rotate often", 2, 'rotate policy "often" not valid'),
        ("secret-add key=a --expire 0s", 2, '"0s" not valid'),
        ("secret-get nonsense", 2, "the secret URI is not valid"),
        (f"secret-info-get {URI} --label a", 2, "either a secret URI or label but not both"),
        (f"secret-grant {URI} -r 1 --unit web/0", 2, 'in relation to application "pg"'),
        (f"secret-revoke {URI}", 2, "missing relation or application or unit"),
        (f"secret-revoke {URI} --unit web", 2, 'unit "web" not valid'),
        ("relation-get - pg/0", 2, "no relation id specified"),
        ("relation-get -r 1 --app - app", 1, "permission denied"),
        ("relation-get -r 1 - pg/7", 1, "settings not found"),
        ("relation-set -r 1 --app a=b", 1, "cannot write relation settings"),
        ("relation-set -r 1 a", 2, 'expected "key=value", got "a"'),
        ("echo '[1]' | relation-set -r 1 --file -", 1, "must be a mapping"),
        ("state-set --file absent", 1, 'cannot read "absent"'),
        ("state-get --strict absent", 1, '"absent" not found'),
        ("leader-set a=b", 1, "not the leader"),
        ("status-set --application active", 1, "this unit is not the leader"),
        ("status-set error", 2, 'invalid status "error"'),
        ("config-get --colour", 2, "option provided but not defined: --colour"),
        ("config-get --format xml", 2, 'unknown format "xml"'),
        ("config-get a b", 2, 'unrecognized args: ["b"]'),
        ("network-get nowhere", 1, 'no network config found for binding "nowhere"'),
        ("open-port 70000", 2, "between 0 and 65535"),
        ("open-port 500-600; open-port 550", 1, "conflicts with 500-600/tcp"),
        ("JUJU_CONTEXT_ID=old is-leader", 1, "has ended"),
        ("juju-exec app/1 true", 2, "cannot be called from within a hook"),
    ],
)
@pytest.mark.slow
def test_a_tool_refuses_in_one_line_with_jujus_exit_code(machine, command, code, cause):
    results = machine.run("app/1", command).results
    [line] = results["stderr"].splitlines()
    assert line.startswith("ERROR ") and cause in line
    assert results["return-code"] == code


def fetch(machine, name, filename, content, **fields):
    machine.resources[name] = ResourceFile(filename, machine.store(content), **fields)
    return machine.run("app/0", f"resource-get {name}").results["stdout"]


def test_a_resource_is_at_jujus_path_which_is_printed_with_no_newline(machine):
    path = machine.layout.unit("app/0").home / "resources/blob.txt"
    assert fetch(machine, "blob", "blob.txt", b"one") == str(path)
    assert path.read_text() == "one"


def test_a_resource_stays_where_an_earlier_agent_put_it(machine):
    machine.settled("app/0")
    path = machine.layout.unit("app/0").home / "resources/site/site"
    path.parent.mkdir(parents=True)
    path.write_text("old")
    assert fetch(machine, "site", "site", b"new") == str(path)
    assert path.read_text() == "new"


def test_resources_with_one_filename_do_not_overwrite_each_other(machine):
    paths = [fetch(machine, name, "a.tar", name.encode(), shared=True) for name in ("x", "y")]
    assert [Path(path).read_text() for path in paths] == ["x", "y"]


@pytest.mark.slow
def test_messages_past_a_tasks_log_are_in_the_units(machine):
    # Each call is ten messages long.
    fill = f'x=$(printf %{10 * MAX_MESSAGE_LENGTH}s); for n in $(seq 100); do action-log "$x"; done'
    assert machine.run("app/0", f"{fill}; action-log the last").results == {"return-code": 0}
    *kept, last = (each.message for each in machine.sent(LogTask))
    assert kept == [" " * MAX_MESSAGE_LENGTH] * 999 and "the task's log is full" in last
    eventually(
        lambda: "action-log the last" in (machine.layout.logs / "unit-app-0.log").read_text()
    )
