"""Which hooks a shell charm gets, and what happens when one fails."""

import json

from tests.support.charm_files import write_folder
from tests.support.waiting import eventually

METADATA = """\
name: probe
summary: Notes its hooks
description: For tests
provides: {out: {interface: probe}}
requires: {in: {interface: probe}}
"""
CONFIG = "options: {script: {type: string, default: ''}}\n"
DISPATCH = """\
#!/bin/sh -e
echo $JUJU_HOOK_NAME $JUJU_REMOTE_UNIT >> /var/tmp/hooks
[ $JUJU_HOOK_NAME != config-changed ] || eval "$(config-get script)"
"""
START_UP = ["install", "leader-elected", "config-changed", "start"]


def probe(folder, metadata=METADATA):
    write_folder(folder, {"metadata.yaml": metadata, "config.yaml": CONFIG, "dispatch": DISPATCH})
    (folder / "dispatch").chmod(0o755)
    return folder


def hooks(grigri, machine="0"):
    """The hooks since this was last asked."""
    return grigri.shell(machine, "cat /var/tmp/hooks; : > /var/tmp/hooks").splitlines()


def test_hooks_come_in_jujus_order_through_a_units_life(grigri, tmp_path):
    grigri("add-machine")
    grigri("deploy", probe(tmp_path), "a", "--to", "0")
    grigri("deploy", tmp_path, "b")
    grigri.wait()
    assert hooks(grigri) == START_UP

    grigri("integrate", "a:in", "b:out")
    grigri.wait()
    joining = ["in-relation-created", "in-relation-joined b/0", "in-relation-changed b/0"]
    assert hooks(grigri) == joining

    grigri.shell(
        "b/0", "r=$(relation-ids out); relation-set -r $r k=v; relation-set -r $r --app k=v"
    )
    grigri.wait()
    assert hooks(grigri) == ["in-relation-changed", "in-relation-changed b/0"]

    grigri("config", "a", "script=true")
    assert grigri.shell("a/0", "tail -1 /var/tmp/hooks").strip() == "config-changed"

    grigri("remove-relation", "a", "b")
    grigri.wait()
    assert hooks(grigri)[1:] == ["in-relation-departed b/0", "in-relation-broken"]

    grigri("deploy", tmp_path, "keeper", "--to", "0")  # or the machine would go with its unit
    grigri.wait()
    hooks(grigri)
    grigri("remove-application", "a", "--no-prompt")
    grigri.wait()
    assert hooks(grigri) == ["stop", "remove"]


def test_a_peer_sees_the_leader_depart_and_takes_the_lead(grigri, tmp_path):
    grigri("deploy", probe(tmp_path, METADATA + "peers: {ring: {interface: ring}}\n"))
    grigri.wait()
    grigri("add-unit", "probe")
    grigri.wait()
    assert hooks(grigri, "1") == [
        *("install", "ring-relation-created", "leader-settings-changed", "config-changed", "start"),
        *("ring-relation-joined probe/0", "ring-relation-changed probe/0"),
    ]
    grigri("remove-unit", "probe/0", "--no-prompt")
    grigri.wait()
    assert sorted(hooks(grigri, "1")) == ["leader-elected", "ring-relation-departed probe/0"]


def test_a_failed_hook_shows_its_cause_and_yields_to_resolved(grigri, tmp_path):
    grigri("model-config", "automatically-retry-hooks=false")
    script = "script=state-set a=b; test -e /fixed || { echo no disk >&2; exit 7; }"
    grigri("deploy", probe(tmp_path), "--config", script)
    assert "exit status 7" in grigri.run("wait").stderr
    status = grigri.unit("probe/0")["workload-status"]
    assert (status["current"], status["message"]) == ("error", 'hook failed: "config-changed"')
    assert "no disk" in grigri("debug-log", "--replay", "--no-tail")
    assert json.loads(grigri.shell("probe/0", "touch /fixed; state-get --format json")) == {}

    grigri("resolved", "probe/0")
    grigri.wait()
    assert hooks(grigri) == [*START_UP[:3], *START_UP[2:]]
    assert grigri.shell("probe/0", "state-get a").strip() == "b"

    grigri("config", "probe", "script=false")
    assert grigri.run("wait").returncode != 0
    grigri("resolved", "probe/0", "--no-retry")
    grigri.wait()
    assert hooks(grigri) == ["config-changed"]


def test_a_hook_whose_agent_is_killed_fails_without_its_writes_and_is_retried(grigri, tmp_path):
    once = "touch /tried; state-set half=made; kill -9 $PPID; sleep 600"
    grigri("deploy", probe(tmp_path), "--config", f"script=[ -e /tried ] || {{ {once}; }}")
    assert "the agent stopped while it was running" in grigri.run("wait").stderr
    eventually(lambda: grigri.unit("probe/0")["workload-status"]["current"] != "error")
    grigri.wait()
    assert hooks(grigri) == [*START_UP[:3], *START_UP[2:]]
    assert json.loads(grigri.shell("probe/0", "state-get --format json")) == {}
    assert "sleep" not in grigri.shell("0", "cat /proc/[0-9]*/comm 2>/dev/null; true").split()
