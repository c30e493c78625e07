"""chaos on real machines. `make chaos` runs all of its cases, with the default rounds."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

from tests.chaos.cases import CASES
from tests.support.cli import PROGRAM
from tests.support.shell_charms import write_shell_charm


def facts(grigri):
    status = grigri.status()
    units = {name: list(each["units"]) for name, each in status["applications"].items()}
    return units, list(status["machines"]), grigri("snapshots", "--format", "json")


def paste(grigri, line):
    env = grigri.env | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    return subprocess.run(line, shell=True, env=env, capture_output=True, text=True)


def test_a_bug_is_shrunk_to_commands_that_fail_again_when_pasted(grigri, tmp_path):
    CASES["files"].deploy(grigri, tmp_path)
    before = facts(grigri)

    done = grigri.run("chaos", "--seed", "1", "--format", "json")

    assert done.returncode == 3, done.stderr
    finding = json.loads(done.stdout)["finding"]
    assert (finding["kind"], finding["hook"], finding["replayed"]) == (
        "hook-failed",
        "install",
        True,
    )
    assert "already exists" in str(finding["why"][0]["evidence"])
    assert facts(grigri) == before
    [step] = finding["steps"]
    assert 'hook failed: "install"' in paste(grigri, step["command"]).stderr
    assert "'grigri clear-faults'" in grigri.refused("chaos")
    grigri("clear-faults")
    assert 'files/1: hook failed: "install"' in grigri.refused("chaos")


def test_hooks_that_a_charm_lacks_neither_fail_a_step_nor_stop_its_commands(grigri, tmp_path):
    (tmp_path / "plain/hooks").mkdir(parents=True)
    (tmp_path / "plain/metadata.yaml").write_text("name: plain\nsummary: s\ndescription: d\n")
    (tmp_path / "plain/hooks/stop").write_text("#!/bin/sh\nexit 1\n")
    grigri("deploy", tmp_path / "plain")
    grigri.wait()

    fired = grigri.run("fire", "plain/0", "config-changed")
    found = grigri.run("chaos", "--rounds", "1", "--format", "json")

    assert (fired.returncode, fired.stderr) == (
        0,
        "The charm has no hooks/config-changed, so nothing ran\n",
    )
    [step] = json.loads(found.stdout)["finding"]["steps"]
    assert "update-status" not in step["command"]


def test_the_hooks_that_a_check_causes_are_waited_for(grigri, tmp_path):
    script = '[ $hook != config-changed ] || [ "$(config-get n)" = 0 ] || { sleep 1; exit 1; }'
    files = {
        "metadata.yaml": "name: slow\nsummary: s\ndescription: d\n",
        "config.yaml": "options: {n: {type: int, default: 0}}\n",
    }
    grigri("deploy", write_shell_charm(tmp_path, script, files))
    grigri.wait()

    refusal = grigri.refused("chaos", "--check", f"{shlex.quote(PROGRAM)} config slow n=1")

    assert 'before any step, hook "config-changed" of slow/0 failed' in refusal


def test_a_service_that_the_snapshot_stops_for_good_is_a_finding(grigri, tmp_path):
    case = CASES["site"]
    case.deploy(grigri, tmp_path)
    line = "chaos", "--grace", "1s", *case.options

    done = grigri.run(*line)

    assert done.returncode == 3, done.stderr
    assert "grigri stop-machine 0 && grigri start-machine 0" in done.stdout
    assert "before any step, the check exited with status 1" in grigri.refused(*line)


def test_a_sound_charm_passes_and_is_put_back_however_chaos_ends(grigri, tmp_path):
    CASES["signer-twin"].deploy(grigri, tmp_path)
    before = facts(grigri)

    def end_in_second_round(number):
        argv = [PROGRAM, "chaos", "--seed", "1"]
        with subprocess.Popen(argv, env=grigri.env, stderr=subprocess.PIPE, text=True) as process:
            said = ""
            while "[2/" not in said:
                said += (line := process.stderr.readline())
                assert line, said
            process.send_signal(number)
            process.stderr.read()
        return process.returncode

    assert grigri("chaos", "--seed", "1") == "Found nothing in 10 rounds with seed 1.\n"
    assert facts(grigri) == before
    assert end_in_second_round(signal.SIGTERM) == 130
    assert facts(grigri) == before
    end_in_second_round(signal.SIGKILL)
    assert "'grigri restore-snapshot before-chaos'" in grigri.refused("chaos")
    grigri("restore-snapshot", "before-chaos")
    grigri("remove-snapshot", "before-chaos")
    assert facts(grigri) == before
