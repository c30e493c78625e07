"""Rolling refreshes and rollbacks through the command line, with real hooks."""

import signal
import subprocess

import yaml

from tests.support.charm_files import METADATA
from tests.support.cli import PROGRAM
from tests.support.shell_charms import write_shell_charm

QUICK = ("--rolling", "--min-healthy", "0")


def edition(folder, name, *, fails="none", peer=""):
    """Its status tells its name, and the option and the resource that it sees."""
    script = f"""[ $hook != {fails} ] || {{ echo no such table >&2; exit 3; }}
case $hook in config-changed | start) ;; *) exit 0 ;; esac
status-set active "{name} $(config-get word) $(cat $(resource-get site))"
"""
    metadata = METADATA + "resources: {site: {type: file, filename: site.txt}}\n"
    files = {
        "metadata.yaml": metadata + (peer and f"peers: {{{peer}: {{interface: ring}}}}\n"),
        "config.yaml": f"options: {{word: {{type: string, default: for-{name}}}}}\n",
        "site.txt": f"site-{name}",
    }
    charm = write_shell_charm(folder / name, script, files)
    return charm, "--resource", f"site={charm / 'site.txt'}"


def messages(grigri):
    units = grigri.status()["applications"]["web"]["units"].values()
    return sorted(unit["workload-status"]["message"] for unit in units)


def test_a_bad_release_is_rolled_back_a_good_one_goes_through_and_any_can_return(grigri, tmp_path):
    one, two = "one for-one site-one", "two for-two site-two"
    grigri("add-machine")
    grigri("deploy", *edition(tmp_path, "one"), "web", "-n", "2", "--to", "0,0")
    grigri.wait()
    exported = yaml.safe_load(grigri("export-bundle"))["applications"]["web"]["charm"]

    bad = edition(tmp_path, "bad", fails="ring-relation-created", peer="ring")
    assert grigri.refused("refresh", "web", "--path", *bad, *QUICK) == (
        'ERROR the rollout of web failed at web/1: hook failed: "ring-relation-created": '
        "exit status 3: no such table; rolled back to local:demo-0"
    )
    assert messages(grigri) == [one, one]
    assert 'failed at web/1: hook failed: "ring-relation-created": exit' in grigri("status")
    assert "upgrade-charm" not in grigri("show-status-log", "web/0")

    gate = ("--check", "test -e ready || { echo not ready; exit 1; }")
    command = [PROGRAM, "refresh", "web", "--path", *edition(tmp_path, "two"), *QUICK, *gate]
    with subprocess.Popen(command, env=grigri.env, stderr=subprocess.PIPE, text=True) as client:
        assert "refreshing web/1 to local:demo-2\n" in "".join(until_refreshing(client.stderr))
        client.send_signal(signal.SIGINT)
        assert "The rollout goes on in the controller" in client.stderr.read()
    grigri("exec", "--unit", "web/0", "--", "touch ready")
    assert "is under way" in grigri.refused("refresh", "web", "--path", *bad, *QUICK)
    grigri("refresh", "web", "--pause")
    grigri("exec", "--unit", "web/1", "--", "touch ready")
    assert messages(grigri) == [one, two]
    rows = [line.split()[:5] for line in grigri("status").splitlines()]
    assert ["web", "local:demo-0", "local:demo-2", "paused", "0/2"] in rows
    assert ["web/0*", "active", "idle", "local:demo-0", "0"] in rows
    resumed = grigri.run("refresh", "web", "--resume")
    assert (resumed.returncode, resumed.stderr.splitlines()) == (0, RESUMED)
    assert messages(grigri) == [two, two]

    for flags, message in (
        (["--rollback"], one),
        (["--revision", "2"], two),
        (["--switch", exported], one),
        (["--switch", "local:demo-2"], two),
    ):
        grigri("refresh", "web", *flags)
        grigri.wait()
        assert messages(grigri) == [message, message]
    for unknown in (["--revision", "9"], ["--switch", exported[:-50]]):
        assert "name one of local:demo-0, " in grigri.refused("refresh", "web", *unknown)


RESUMED = [
    "Rollout of web: resumed by admin",
    "Rollout of web: web/1 is healthy (1 of 2)",
    "Rollout of web: refreshing web/0 to local:demo-2",
    "Rollout of web: web/0 is healthy (2 of 2)",
    "Rollout of web: all units run local:demo-2",
]


def until_refreshing(lines):
    for line in lines:
        yield line
        if "refreshing" in line:
            return
