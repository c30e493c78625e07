"""The commands that work on applications and machines, against one shared deployment."""

import json
import os
import subprocess
import sys

import jubilant
import pytest
import yaml

from grigri.client import Client, ClientFiles
from grigri.wire.documents import GetConfig
from grigri.wire.status import Status
from tests.support.charm_files import Link, write_folder, zipped
from tests.support.cli import PROGRAM

METADATA = """\
name: demo
summary: A demo
description: For tests
provides: {out: {interface: pipe}}
requires: {in: {interface: pipe}, other: {interface: other}}
"""
OPTIONS = """\
options:
  port: {type: int, default: 80}
  motd: {type: string, default: hello}
  broken: {type: boolean, default: false}
"""
DISPATCH = """\
#!/bin/sh
juju-log -l WARNING "ran $JUJU_DISPATCH_PATH"
while [ -e /hold ]; do sleep 0.05; done
[ "$(config-get broken --format json)" = true ] && exit 3
[ "$JUJU_UNIT_NAME" = web/0 ] && open-port 80/tcp
status-set active "$(config-get motd)"
"""
FILES = {"metadata.yaml": METADATA, "config.yaml": OPTIONS, "dispatch": DISPATCH}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charms")
    write_folder(folder / "demo", FILES)
    (folder / "demo/dispatch").chmod(0o755)
    write_folder(folder / "broken", {**FILES, "metadata.yaml": "name: ["})
    (folder / "junk.charm").write_text("not a zip")
    (folder / "dots.charm").write_bytes(zipped({**FILES, "../x": "x"}).read())
    (folder / "link.charm").write_bytes(zipped({**FILES, "x": Link("../../etc/passwd")}).read())
    return folder


@pytest.fixture(scope="module")
def cli(shared_model, folder):
    """web, from a source folder, and db, from a packed file, share machine 0."""
    cli = shared_model
    cli("model-config", "automatically-retry-hooks=false")
    cli("deploy", folder / "demo", "web", "--config", "port=81")
    packed = cli("pack", folder / "demo", "-o", folder / "demo.charm").strip()
    cli("deploy", packed, "db", "--to", "0")
    cli("integrate", "web:in", "db")
    cli.wait()
    return cli


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_every_status_format_tells_the_same_story(cli):
    status = cli.json("status")
    address = status["machines"]["0"]["dns-name"]
    table = rows(cli("status", "--relations"))
    assert f"web/0* active idle 0 {address} 80/tcp hello" in table
    assert "db:out web:in pipe regular" in table
    assert f"- db/0: {address} (agent:idle, workload:active)" in rows(
        cli("status", "--format=oneline")
    )
    assert "active: 2" in rows(cli("status", "--format=summary"))
    assert yaml.safe_load(cli("status", "--format=yaml"))["machines"] == status["machines"]
    assert "relations" not in status


def test_status_takes_selectors_and_writes_to_a_file(cli, tmp_path):
    assert cli("status", "w*", "--format=json", "-o", tmp_path / "out") == ""
    applications = json.loads((tmp_path / "out").read_text())["applications"]
    assert [name for name, each in applications.items() if "units" in each] == ["web"]
    assert "Nothing matched" in cli.run("status", "nothing").stderr


@pytest.mark.parametrize("line", ["status --format json", "wait"])
def test_a_command_that_scripts_repeat_imports_nothing_heavy(cli, line):
    script = (
        "import sys; before = set(sys.modules); from grigri.cli.main import main;"
        f"code = main({line.split()}); print(code, *set(sys.modules) - before)"
    )
    # Without `site`, as the .pth files of a development environment import much.
    env = cli.env | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([sys.executable, "-S", "-c", script], env=env, capture_output=True)
    code, *imported = result.stdout.decode().splitlines()[-1].split()
    heavy = "collections contextlib enum json re socket threading typing grigri.wire.requests"
    assert code == "0"
    assert set(heavy.split()) & set(imported) == set()


def test_deploying_a_local_charm_imports_nothing_of_the_store_or_of_bundles():
    script = "import sys, grigri.cli.commands.deploy; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in imported if "charmhub" in name or "bundle" in name] == []


@pytest.mark.parametrize(
    ("command", "heavy"),
    [
        ("config", "secrets yaml grigri.domain.model_config"),
        ("remove-unit", "secrets getpass"),
        ("switch", "secrets grigri.wire.applications"),
    ],
)
def test_a_quick_command_loads_nothing_that_only_others_need(command, heavy):
    script = (
        f"import sys; from grigri.cli.catalog import load; load({command!r}); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(heavy.split()) & set(imported) == set()


def test_watching_shows_the_status_again_and_ends_with_its_reader(cli):
    line = [PROGRAM, "status", "--watch=10ms", "--format=json"]
    with subprocess.Popen(line, env=cli.env, stdout=subprocess.PIPE) as watch:
        shown = [json.loads(watch.stdout.readline()) for _ in range(2)]
    assert [list(each["machines"]) for each in shown] == [["0"], ["0"]]


def test_machines_are_listed_and_shown(cli):
    assert rows(cli("machines"))[1].startswith("0 started")
    shown = yaml.safe_load(cli("show-machine", "0", "--utc"))
    assert shown["machines"]["0"]["juju-status"]["since"].endswith("Z")


def test_config_is_set_read_and_reset(cli, tmp_path):
    (tmp_path / "motd").write_text("\x1b[2Jtwo\nlines\n")
    (tmp_path / "web.yaml").write_text("web: {port: 82}")
    cli("config", "web", f"motd=@{tmp_path}/motd", "--file", tmp_path / "web.yaml")
    cli.wait()
    assert cli("config", "web", "motd") == "\x1b[2Jtwo\nlines\n"
    assert cli("config", "web", "port") == "82\n"
    table = cli("status")
    assert "two lines" in table
    assert "\x1b" not in table
    cli("config", "web", "--reset", "motd,port")
    cli.wait()
    assert cli.json("config", "web")["settings"]["port"]["value"] == 80


def test_exec_prints_output_and_keeps_each_argument_one_word(cli):
    assert cli("exec", "-u", "web/leader", "--", "printf", "%s|", "a b", "$x") == "a b|$x|\n"
    assert cli("exec", "-a", "web,db", "echo $JUJU_UNIT_NAME") == (
        "db/0:\ndb/0\n\nweb/0:\nweb/0\n\n"
    )
    failed = cli.run("exec", "--machine", "0", "echo no; exit 4")
    assert (failed.returncode, failed.stdout) == (1, "no\n")
    assert "return code 4" in failed.stderr


def test_a_terminal_gets_progress_and_none_of_a_commands_escape_codes(cli):
    screen, device = os.openpty()
    line = [PROGRAM, "exec", "--machine", "0", r"printf '\033[2Jtext'"]
    subprocess.run(line, env=cli.env | {"TERM": "xterm"}, stdout=device, stderr=device, check=True)
    os.close(device)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(screen, 4096)
    os.close(screen)
    assert shown == b"\r\x1b[KWaiting for 1 task on 0\r\x1b[Ktext\r\n"


def test_debug_log_filters_and_limits(cli):
    lines = cli("debug-log", "--replay", "-i", "db", "--level", "warning").splitlines()
    assert {line.split()[0] for line in lines} == {"unit-db-0:"}
    assert lines[0].endswith("ran hooks/install")
    latest = cli("debug-log", "--limit", "2", "-i", "db/0", "-l", "WARNING")
    assert latest.splitlines() == lines[-2:]


def test_jubilant_reads_what_grigri_prints(cli, monkeypatch):
    monkeypatch.setenv("GRIGRI_DATA", str(cli.data))
    juju = jubilant.Juju(model=cli.model, cli_binary=PROGRAM)
    assert jubilant.all_active(juju.status(), "web", "db")
    assert juju.config("db")["port"] == 80
    assert juju.model_config()["automatically-retry-hooks"] is False
    assert juju.show_model().short_name == cli.model
    assert juju.version().arch
    assert "ran hooks/install" in juju.debug_log()
    assert juju.exec("echo", "a b", unit="web/0").stdout == "a b\n"
    with pytest.raises(jubilant.TaskError):
        juju.exec("exit 1", machine=0)
    with pytest.raises(TimeoutError):
        juju.exec("sleep 60", machine=0, wait=0.2)


def contents(cli):
    with Client.for_model(cli.model, ClientFiles(str(cli.data))) as client:
        status, config = client.call(Status()), client.call(GetConfig("web"))
    applications = {
        name: (list(application["units"]), application.get("relations"))
        for name, application in status["applications"].items()
    }
    return list(status["machines"]), applications, config


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("deploy {}/missing", "no charm was found"),
        ("deploy {}/broken", "invalid YAML"),
        ("deploy {}/junk.charm", "not a zip archive"),
        ("deploy {}/dots.charm", "../x"),
        ("deploy {}/link.charm", "link"),
        ("deploy {}/demo web", "already exists"),
        ("deploy {}/demo --config colour=red", "colour"),
        ("deploy {}/demo --config port=high", "high"),
        ("deploy {}/demo -n 2 --to 0,7", "7"),
        ("add-unit nothing", "nothing"),
        ("add-machine lxd:", "lxd:"),
        ("config web motd=new port=high", "high"),
        ("config web colour", "colour"),
        ("model-config test-mode=red", "test-mode"),
        ("integrate web:other db:out", "other"),
        ("remove-unit web/0 web/9 --no-prompt", "web/9"),
        ("remove-application web nothing --no-prompt", "nothing"),
        ("remove-machine 0 --no-prompt", "it hosts db/0, web/0"),
        ("remove-relation web:out db:in", "relation"),
        ("show-machine 9", "9"),
        ("exec -u web/9 true", "web/9"),
        ("wait nothing", "nothing"),
        ("status -m nothing", "nothing"),
    ],
)
def test_bad_input_is_one_error_line_and_changes_nothing(cli, folder, line, cause):
    before = contents(cli)
    result = cli.run(*(word.format(folder) for word in line.split()))
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("ERROR ")
    assert result.stderr.count("\n") == 1
    assert cause in result.stderr
    assert contents(cli) == before


@pytest.mark.parametrize(("answer", "cause"), [("n\n", "aborted"), ("", "--no-prompt")])
def test_nothing_is_removed_without_a_yes(cli, answer, cause):
    before = contents(cli)
    result = cli.run("remove-application", "web", stdin=answer)
    assert result.returncode == 1
    assert cause in result.stderr
    assert contents(cli) == before


def test_wait_fails_with_a_hooks_error_until_it_is_resolved(cli):
    cli("config", "db", "broken=true")
    result = cli.run("wait")
    assert result.returncode == 1
    assert 'db/0: hook failed: "config-changed"' in result.stderr
    cli("wait", "web")
    cli("config", "db", "broken=false")
    cli("resolved", "db/0")
    cli.wait()


def test_wait_times_out_saying_what_it_waited_for(cli):
    cli.shell("0", "touch /hold")
    cli("config", "db", "motd=held")
    error = cli.refused("wait", "--timeout", "100ms")
    cli.shell("0", "rm /hold")
    assert error.startswith("ERROR timed out after 0.1s waiting for db/0: ")
    cli.wait()


def test_what_is_added_can_be_removed(cli, folder):
    before = contents(cli)
    cli("add-machine")
    cli("deploy", folder / "demo", "--to", "0")
    cli("add-unit", "demo", "--to", "0")
    cli("relate", "demo:in", "db")
    cli.wait()
    assert list(cli.json("status")["applications"]["demo"]["units"]) == ["demo/0", "demo/1"]
    cli("remove-relation", "demo", "db")
    cli("remove-unit", "demo/1", stdin="y\n")
    cli("remove-application", "demo", "--no-prompt")
    cli("remove-machine", "1", "--no-prompt")
    cli.wait()
    assert contents(cli) == before
