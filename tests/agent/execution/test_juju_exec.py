"""`juju-exec`, called from outside any hook."""

import os
import subprocess

import pytest

from grigri.wire.agent import ReportUnits
from tests.agent.stand_in import Machine
from tests.agent.views import relation
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("exec"))
    machine.bags = {(1, "pg/0"): {"host": "a"}, (1, "pg"): {"name": "b"}}
    relations = {
        1: relation(members={"pg/0": 1, "pg/1": 1}),
        2: relation(2, "ring", "peer", members={"app/1": 1}),
        3: relation(3),
    }
    machine.deploy("app/0", relations=relations, config={"port": 80})
    machine.settled("app/0")
    yield machine
    machine.close()


def juju_exec(machine, arguments):
    environment = {"PATH": f"{machine.layout.tools}:{os.defpath}", "MINE": "kept"}
    argv = ["sh", "-c", f"juju-exec {arguments}"]
    return subprocess.run(argv, env=environment, cwd="/", capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        ("app/0 'config-get port'", "80"),
        ("unit-app-0 config-get port", "80"),
        ("--operator -u unit-app-0 config-get port", "80"),
        ("-u '' config-get port", "80"),
        ("'config-get port'", "80"),
        ("app/0 config-get --format json port", "80"),
        ("app/0 -- relation-list -r ring:2", "app/1"),
        ("""app/0 echo 'a  b' '$HOME' 'c"d' ';' A=e printenv A""", 'a  b $HOME c"d\ne'),
        ("app/0 'echo ${MINE:-gone}'", "gone"),
        ("--no-context 'echo $MINE $PWD $JUJU_UNIT_NAME'", "kept /"),
        ("-r db:1 --remote-unit pg/0 app/0 'relation-get; relation-get --app'", "host: a\nname: b"),
        ("app/0 'relation-ids; relation-list' --relation 2", "ring:2\napp/1"),
        (
            "-r 2 app/0 'echo $JUJU_RELATION $JUJU_RELATION_ID $JUJU_REMOTE_UNIT $JUJU_REMOTE_APP'",
            "ring ring:2 app/1 app",
        ),
        ("-r 1 --remote-unit pg/7 --force-remote-unit app/0 'echo $JUJU_REMOTE_UNIT'", "pg/7"),
        ("-r 1 --remote-app pg --force-remote-unit app/0 relation-get", "name: b"),
    ],
)
def test_a_command_runs_in_the_context_that_is_asked_for(machine, arguments, output):
    done = juju_exec(machine, arguments)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{output}\n", "")


def test_a_command_too_quick_to_be_seen_is_reported_before_the_unit_is_idle_again(machine):
    def states():
        return [each.units["app/0"].state for each in machine.sent(ReportUnits)[earlier:]]

    for _ in range(3):
        machine.settled("app/0")
        earlier = len(machine.sent(ReportUnits))
        juju_exec(machine, "app/0 true")
        eventually(lambda: states()[-2:] == ["executing", "idle"])


def test_a_commands_writes_commit_and_its_exit_code_is_passed_on(machine):
    assert juju_exec(machine, "-r 2 app/0 'relation-set a=b; exit 4'").returncode == 4
    assert machine.bags[2, "app/0"] == {"a": "b"}


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("", 2, "missing unit-name"),
        ("app/0", 2, "missing commands"),
        ("app/0 --colour true", 2, "option provided but not defined: --colour"),
        ("-u app true", 2, '"app" is not a valid tag'),
        ("--no-context -u app/0 true", 2, "cannot be passed with an explicit unit-name"),
        ("-r 1 --remote-unit pg app/0 true", 2, "is not a valid unit name"),
        ("app/9 true", 1, 'unit "app/9" not found on this machine'),
        ("-r db app/0 true", 1, "invalid relation id"),
        ("-r 9 app/0 true", 1, "unknown relation id: 9"),
        ("-r 1 app/0 true", 1, "ambiguous remote unit; possibilities are [pg/0 pg/1]"),
        ("-r 3 app/0 true", 1, "cannot infer remote unit in empty relation 3"),
        ("-r 1 --remote-unit pg/7 app/0 true", 1, "unknown remote unit pg/7"),
        ("-r 1 --remote-app web app/0 true", 1, 'unknown remote app "web"'),
        ("--remote-unit pg/0 app/0 true", 1, "remote unit: pg/0, provided without a relation"),
    ],
)
def test_a_refusal_is_one_line_with_jujus_exit_code(machine, arguments, code, cause):
    done = juju_exec(machine, arguments)
    [line] = done.stderr.splitlines()
    assert line.startswith("ERROR ") and cause in line
    assert done.returncode == code
