"""Handing a hook to Juju's debug-hooks, with a stand-in for tmux that opens no window."""

import fcntl
import os
import subprocess

import pytest

from grigri.agent.execution import tmux_debugging
from grigri.agent.execution.tmux_debugging import tmux_wrapper


@pytest.fixture
def lock(tmp_path, monkeypatch):
    """That of a client that wants `install`."""
    (tmux := tmp_path / "tmux").write_text("#!/bin/sh\necho %1\n")
    tmux.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(tmux_debugging, "_FOLDER", tmp_path)
    (tmp_path / "juju-unit-web-0-debug-hooks").write_text("hooks: [install]")
    with (tmp_path / "juju-unit-web-0-debug-hooks-exit").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def test_only_a_live_client_gets_a_hook_and_only_one_that_it_wants(lock):
    assert tmux_wrapper("web/0", "install")
    assert not tmux_wrapper("web/0", "start") and not tmux_wrapper("web/1", "install")
    lock.close()
    assert not tmux_wrapper("web/0", "install")


def test_a_hook_fails_when_its_client_dies_and_leaves_the_window_open(lock):
    command = tmux_wrapper("web/0", "install")
    lock.close()
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, "the debug-hooks session has ended\n")
