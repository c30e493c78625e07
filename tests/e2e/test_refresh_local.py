"""Refreshing a local charm with real hooks: units in error, peer endpoints, and --watch."""

import re
import signal
import subprocess

from tests.support.charm_files import METADATA, write_folder
from tests.support.cli import PROGRAM
from tests.support.why import cure


def edition(folder, name, *, fails=False, peers=False):
    script = f"""#!/bin/sh
[ "$JUJU_DISPATCH_PATH" = hooks/upgrade-charm ] && touch upgraded-{name}
case "$JUJU_DISPATCH_PATH" in */config-changed | *-relation-created) ;; *) exit 0 ;; esac
status-set active "{name} $(ls upgraded-{name}) $(relation-ids ring | wc -w)"
exit {int(fails)}
"""
    metadata = METADATA + ("peers: {ring: {interface: ring}}\n" if peers else "")
    return write_folder(folder, {"metadata.yaml": metadata, "dispatch": script})


def reach(juju, state, message=None, application="local"):
    def reached(status):
        now = status.apps[application].units[f"{application}/0"].workload_status
        return now.current == state and message in (None, now.message)

    return juju.wait(reached, successes=1, delay=0.1, timeout=60)


def test_a_unit_in_error_upgrades_once_resolved_and_a_peer_relation_is_made_once(
    controller, juju, tmp_path
):
    juju.model_config({"automatically-retry-hooks": False})
    juju.deploy(edition(tmp_path, "a", fails=True), "local")
    reach(juju, "error")
    juju.refresh("local", path=edition(tmp_path, "b", peers=True))
    cause = cure(controller, "config-changed hook of local failed: exit status 1", "-m", juju.model)
    assert cause["cures"] == [f"grigri resolved local/0 -m {juju.model}"]
    reach(juju, "active", "b upgraded-b 1")
    for name, peers in (("c", False), ("d", True)):
        juju.refresh("local", path=edition(tmp_path, name, peers=peers))
        reach(juju, "active", f"{name} upgraded-{name} {int(peers)}")

    juju.refresh("local", path=edition(tmp_path, "e", fails=True))
    reach(juju, "error")
    juju.cli("refresh", "local", "--path", str(edition(tmp_path, "f")), "--force-units")
    reach(juju, "active", "f upgraded-f 0")


def read_until(watcher, text):
    seen = ""
    while text not in seen:
        line = watcher.stdout.readline()
        assert line, seen
        seen += line
    return seen


def test_watch_waits_out_a_broken_save_and_reports_the_hooks_of_the_next(juju, tmp_path):
    juju.deploy(edition(tmp_path, "a"), "watched")
    (tmp_path / "metadata.yaml").write_text("name: [")
    command = [PROGRAM, "refresh", "-m", juju.model, "watched", "--path", tmp_path, "--watch"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as watcher:
        try:
            assert watcher.stdout.readline().startswith("WARNING not refreshed")
            reach(juju, "active", application="watched")
            edition(tmp_path, "g")
            reach(juju, "active", "g upgraded-g 0", application="watched")
            said = read_until(watcher, "has settled")
            assert re.search(r"watched/0 +upgrade-charm +\S+ +ok ", said)
            edition(tmp_path, "h", fails=True)
            failing = read_until(watcher, "debug-log -i watched/0")
            assert re.search(r"config-changed +\S+ +failed .*exit status 1", failing)
            edition(tmp_path, "i")
            cured = read_until(watcher, "has settled")
            assert re.search(r"config-changed +\S+ +ok ", cured) and "WARNING" not in cured
        finally:
            watcher.send_signal(signal.SIGINT)
