"""What needs a real terminal: an interactive shell, and ssh's question about a new host."""

import contextlib
import os
import select
import subprocess

from tests.support.cli import PROGRAM
from tests.support.ssh_host import ssh_host


def converse(grigri, arguments, *exchanges):
    """Run the command on a terminal, typing each answer once its prompt has shown."""
    screen, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = ["setsid", "--ctty", "--wait", PROGRAM, *arguments]
    with (
        subprocess.Popen(command, env=grigri.env, **streams) as process,
        os.fdopen(screen, "r+b", buffering=0) as user,
    ):
        os.close(terminal)

        def read():
            assert select.select([user], [], [], 60)[0], shown
            return user.read(4096).decode(errors="replace")

        for prompt, answer in exchanges:
            shown = ""
            while prompt not in shown:
                shown += read()
            user.write(answer.encode())
        shown = ""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while True:
                shown += read()
        return process.wait(), shown


def test_a_shell_on_a_local_machine_has_job_control(grigri):
    grigri("add-machine")
    grigri.wait()
    status, _ = converse(
        grigri,
        ["ssh", "0"],
        ("ubuntu@", "sh -c 'echo $((6 * 7))nd; exec sleep 500'\n"),
        ("42nd", "\x03"),
        ("ubuntu@", "exit 5\n"),
    )
    assert status == 5


def test_an_unknown_host_key_is_put_to_the_user(grigri, tmp_path):
    with ssh_host(tmp_path) as host, host.as_user():
        (host.folder / "known_hosts").write_text("")
        arguments = ["add-machine", f"ssh:{host.destination}"]
        status, shown = converse(grigri, arguments, ("(yes/no", "no\n"))
    assert status == 1 and "is not known" in shown
