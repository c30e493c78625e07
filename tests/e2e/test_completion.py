"""Names are completed by a Tab at each shell's own prompt, from a real controller."""

import os
import re
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.charm_files import METADATA, write_folder
from tests.support.cli import PROGRAM
from tests.support.services import require
from tests.support.waiting import eventually

SHELLS = {
    "bash": (["--norc", "--noprofile"], "source <(grigri completion bash)"),
    "zsh": (["-f"], "bindkey -e; autoload compinit; compinit -D -u; . <(grigri completion zsh)"),
    "fish": (["--no-config"], "grigri completion fish | source"),
}


@pytest.fixture(scope="module")
def cli(shared_model, tmp_path_factory):
    charm = write_folder(
        tmp_path_factory.mktemp("charm"), {"metadata.yaml": METADATA, "dispatch": "#!/bin/sh\n"}
    )
    shared_model("deploy", charm, "website")
    shared_model.wait()
    return shared_model


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_names_and_otherwise_files(cli, tmp_path, shell):
    require(shutil.which(shell), shell)
    (tmp_path / "web.charm").touch()
    lines = {
        "config we": "config website",
        "ssh we": "ssh website/0",
        "exec --unit=we": "exec --unit=website/0",
        "status -m local:con": "status -m local:controller",
        "deploy we": "deploy web.charm",
    }
    flags, setup = SHELLS[shell]
    path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
    env = cli.env | {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}
    screen, device = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    process = subprocess.Popen(
        ["setsid", "--ctty", shell, *flags], env=env, cwd=tmp_path, **streams
    )

    def enter(keys):
        os.write(screen, f"{keys}\x01echo \x05 '<'end'>'\r".encode())
        seen = ""
        while "<end>" not in seen:
            assert select.select([screen], [], [], 60)[0], seen
            seen += os.read(screen, 4096).decode(errors="replace")
        return re.findall(r"grigri ([^\r\n]*) <end>", seen)

    try:
        enter(f"; {setup}; echo")
        assert [enter(f"grigri {line}\t") for line in lines] == [[each] for each in lines.values()]
    finally:
        process.kill()
        process.wait()
        os.close(screen)
        os.close(device)


def test_the_log_has_the_lines_of_the_machine_and_of_the_controller(cli):
    machine, controller = (cli("debug-log", "--replay", "-i", it) for it in ("0", "controller-0"))
    assert "booting: " in machine and "starting unit website/0" in machine
    assert "machine 0: started" in controller and "machine-0:" not in controller


def test_completion_starts_no_controller(fresh):
    fresh("bootstrap", "local", "local")
    os.kill(pid := fresh.controller_pid(), signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{pid}/exe").exists())
    done = fresh.run("completion", "bash", "--names", stdin="grigri status -m ")
    assert (done.returncode, done.stdout, done.stderr) == (0, "names\n", "")
    assert fresh("completion", "bash", "--names", stdin="grigri status -m ") == "names\n"
    fresh("models")  # which does start it
    assert "controller" in fresh("completion", "bash", "--names", stdin="grigri status -m ")
