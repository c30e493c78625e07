"""events, show-relation and crashdump, on one model of two machines."""

import json
import subprocess
import tarfile

import pytest
import yaml

from tests.support.charm_files import METADATA
from tests.support.cli import PROGRAM
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

SECRET = "correct-horse-battery"
SCRIPT = f"""
case $hook in
install)
    secret-add --owner unit word={SECRET} >/dev/null
    juju-log "made {SECRET}"
    echo "kept {SECRET}" >/var/log/demo.log
    echo "told {SECRET}" | systemd-cat ;;
ring-relation-created) relation-set unit=$JUJU_UNIT_NAME ;;
config-changed) [ "$(config-get mood)" != bad ] || {{ echo "lost {SECRET}" >&2; exit 3; }} ;;
esac
"""
FILES = {
    "metadata.yaml": METADATA + "peers: {ring: {interface: ring}}\n",
    "config.yaml": "options: {mood: {type: string}, admin-pass: {type: string}}\n",
}


@pytest.fixture(scope="module")
def model(shared_model, tmp_path_factory):
    charm = write_shell_charm(tmp_path_factory.mktemp("demo"), SCRIPT, FILES)
    shared_model("model-config", "automatically-retry-hooks=false")
    shared_model("deploy", charm, "-n", 2, "--config", "admin-pass=staple-staple")
    shared_model.wait()
    return shared_model


def test_show_relation_has_each_peers_data(model):
    units = model.json("show-relation", "demo:ring")["applications"]["demo"]["units"]
    assert [each["data"]["unit"] for each in units.values()] == ["demo/0", "demo/1"]


def test_events_follows_a_failure_and_its_retry(model, tmp_path):
    command = [PROGRAM, "events", "demo/0", "--follow", "-n", "1", "--format", "json"]
    output = tmp_path / "events"
    with (
        output.open("w") as file,
        subprocess.Popen(command, env=model.env, stdout=file) as follower,
    ):
        try:
            eventually(output.read_text)
            model("config", "demo", "mood=bad")
            eventually(lambda: "failed" in output.read_text())
            model("resolved", "demo/0")
            eventually(lambda: "resolved" in output.read_text())
        finally:
            follower.terminate()
    _, *runs = map(json.loads, output.read_text().splitlines())
    assert [(run["cause"], run["result"], run["error"]) for run in runs] == [
        ("config changed: mood", "failed", "exit status 3"),
        ("retry by resolved", "failed", "exit status 3"),
    ]
    assert all(run["duration"] > 0 for run in runs)
    first = model("events", "demo").splitlines()[1].split()
    assert (first[2], first[4:]) == ("install", ["ok", "new", "unit"])
    assert "not found" in model.refused("events", "demo/9")


def test_juju_crashdump_takes_pytest_operators_flags_and_leaks_nothing(model, shims, tmp_path):
    model("config", "demo", "mood=bad")
    eventually(lambda: "lost" in model("why", "demo/0"))
    model("stop-machine", "1")
    flags = [f"-m={model.model}", "-a=debug-layer", "-a=config", f"-o={tmp_path}"]
    done = subprocess.run(
        [shims / "juju-crashdump", *flags], env=model.env, capture_output=True, text=True
    )
    (path,) = tmp_path.glob("juju-crashdump-*.tar.xz")
    assert (done.returncode, done.stdout, path.stat().st_mode & 0o777) == (0, f"{path}\n", 0o600)
    with tarfile.open(path) as tar:
        files = {
            each.name.partition("/")[2]: tar.extractfile(each).read().decode()
            for each in tar
            if each.isfile()
        }
    assert "demo" in yaml.safe_load(files["juju_status.yaml"])["applications"]
    assert "lost <redacted>" in files["why.yaml"]
    assert "made <redacted>" in files["debug_log.txt"]
    assert "told <redacted>" in files["0/baremetal/journalctl/all.log"]
    assert files["0/baremetal/var/log/demo.log"] == "kept <redacted>\n"
    assert "exit status 3" in files["0/baremetal/var/lib/juju/agents/unit-demo-0/journal.json"]
    assert "machine 1 is stopped" in files["notes.txt"]
    assert "admin-pass" in files["config/demo.yaml"]
    password = model.shell("0", "cat /var/lib/juju/agents/machine-0/password").strip()
    for value in (SECRET, "staple-staple", password):
        assert [name for name, text in files.items() if value in text] == []
