"""The two clients of the hook tools: that of pipes, and that of the socket."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from grigri.agent.execution.tool_shim import SOCKET_CLIENT
from grigri.agent.tools.command import MAX_INPUT_BYTES
from tests.agent.stand_in import Machine
from tests.support.waiting import eventually

UNREACHABLE = b"ERROR cannot reach the machine's agent\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("it's a $folder"))
    machine.deploy("app/0")
    machine.settled("app/0")
    yield machine
    machine.close()


@pytest.fixture(params=["", SOCKET_CLIENT], ids=["pipes", "socket"])
def client(request):
    return request.param


def test_any_text_comes_back_as_it_went_in(shared, client, tmp_path):
    characters = "".join(map(chr, range(0x250)))
    text = f"-v {characters} \\000 \\c %s '; touch {tmp_path}/ran; ' $(exit) 😀\n" * 200
    (tmp_path / "in").write_text(json.dumps({"k": text}))
    script = f"{client} state-set --file - < {tmp_path}/in; {client} state-get k"
    assert shared.run("app/0", script).results == {"stdout": f"{text}\n", "return-code": 0}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("script", "stdout", "stderr", "code"),
    [
        ("TOOL unit-get", "", "ERROR no setting specified\n", 2),
        ("TOOL state-set 'e=a  b' ''; TOOL state-get e", "a  b\n", "", 0),
        ("TOOL state-set --file - <&-", "", "", 0),
        ("TOOL state-set g=h <&- >&- 2>&-; TOOL state-get g", "h\n", "", 0),
        ("TOOL is-leader >&-", "", "ERROR cannot write the output\n", 1),
        ("TOOL is-leader 3>/dev/null 4</dev/null", "True\n", "", 0),
        ("TOOL is-leader >/dev/full", "", "ERROR cannot write the output\n", 1),
        ("{ echo a; TOOL is-leader; echo b; } >out; cat out", "a\nTrue\nb\n", "", 0),
        (
            "printf 'x\\nf: g' >in; { read; TOOL state-set --file -; } <in; TOOL state-get f",
            "g\n",
            "",
            0,
        ),
        ("mkdir -p d; cd d; TOOL is-leader -o out; cat out", "True\n", "", 0),
    ],
)
def test_a_tool_has_its_callers_streams_and_folder(shared, client, script, stdout, stderr, code):
    results = shared.run("app/0", script.replace("TOOL", client)).results
    got = results.get("stdout", ""), results.get("stderr", ""), results["return-code"]
    assert got == (stdout, stderr, code)


def test_arguments_keep_their_bytes_in_any_locale(shared, client, tmp_path):
    latin = ["localedef", "--inputfile", "C", "--charmap", "ISO-8859-1", tmp_path / "latin"]
    subprocess.run(latin, check=True)
    script = f"LOCPATH={tmp_path} LC_ALL=latin {client} state-set word=é😀; state-get word"
    assert shared.run("app/0", script).results == {"stdout": "é😀\n", "return-code": 0}


def test_calls_at_the_same_time_each_get_their_own_reply(shared):
    script = """
        for n in $(seq 40); do
            (echo "n$n: $n" | state-set --file - && [ "$(state-get n$n)" = $n ] || echo $n) &
        done; wait
    """
    assert shared.run("app/0", script).results == {"return-code": 0}


def test_input_that_cannot_be_read_is_not_taken_for_empty(shared, client):
    assert shared.run("app/0", f"{client} state-set --file - 0>/dev/null").results == {
        "stderr": "ERROR cannot read the input\n",
        "return-code": 1,
    }


def test_an_interrupt_ends_a_tool_in_silence(shared, client):
    # As below, the tool has begun to read by the time that all is written.
    script = f"""
        set -m; mkfifo waiting; {client} state-set --file - <waiting & exec 5>waiting; rm waiting
        set +m; printf %200000s '' >&5; kill -INT -$!; wait $!; echo $?
    """
    assert shared.run("app/0", script).results == {"stdout": "130\n", "return-code": 0}


def test_endless_input_is_refused(shared, client):
    script = f"ulimit -v 1000000; {client} state-set --file - </dev/zero"
    assert shared.run("app/0", script).results == {
        "stderr": f"ERROR the input is larger than {MAX_INPUT_BYTES >> 20} MiB\n",
        "return-code": 1,
    }


def test_input_that_a_kill_cut_short_is_not_used(shared, client):
    # More than a pipe holds, so the tool has begun to read by the time that it is all written.
    script = f"""
        mkfifo fifo; setsid {client} state-set --file - <fifo & exec 5>fifo; rm fifo
        printf 'cut: short%200000s' '' >&5; kill -KILL -$!; wait
    """
    shared.run("app/0", script)
    assert "cut" not in shared.state.get("app/0", {})


def test_a_call_over_pipes_starts_no_python(shared):
    client = shared.layout.tools / SOCKET_CLIENT
    client.chmod(0o644)
    results = shared.run("app/0", "is-leader").results
    client.chmod(0o755)
    assert results == {"stdout": "True\n", "return-code": 0}


def test_a_tool_works_when_it_is_given_to_a_shell(shared):
    script = 'sh -e "$(which is-leader)" --format json'
    assert shared.run("app/0", script).results == {"stdout": "true\n", "return-code": 0}


def test_a_tool_works_in_another_pid_namespace(shared):
    script = "unshare -Urpf is-leader; unshare -Urpf --mount-proc is-leader"
    assert shared.run("app/0", script).results == {"stdout": "True\nTrue\n", "return-code": 0}


def test_a_tool_fails_when_the_agent_dies_and_while_it_is_dead(machine, client):
    machine.deploy("app/0")
    noted = machine.root / "context"
    machine.enqueue("app/0", f"echo $JUJU_CONTEXT_ID > {noted}; exec tail --pid=$PPID -f /dev/null")
    context = eventually(lambda: noted.exists() and noted.read_text().strip())
    command = [*filter(None, [client]), "state-set", "--file", "-"]
    env = {"JUJU_CONTEXT_ID": context, "PATH": f"{machine.layout.tools}:{os.defpath}"}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as tool:
        tool.stdin.write(b" " * 200_000)
        tool.stdin.flush()
        machine.kill()
        assert (tool.communicate(timeout=20)[1], tool.returncode) == (UNREACHABLE, 1)
    later = subprocess.run(command, env=env, capture_output=True, timeout=20)
    assert (later.stderr, later.returncode) == (UNREACHABLE, 1)


def test_the_next_agent_kills_a_tool_whose_call_the_last_never_took(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    machine.agent.send_signal(signal.SIGSTOP)
    with subprocess.Popen([machine.layout.tools / "config-get"]) as tool:
        eventually(lambda: "pipe" in Path(f"/proc/{tool.pid}/wchan").read_text())
        machine.kill()
        machine.start()
        assert tool.wait(timeout=60) == -signal.SIGKILL
