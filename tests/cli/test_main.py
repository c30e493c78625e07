import json
import os
import subprocess
import sys

import pytest

from grigri import VERSION
from grigri.cli import catalog


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("stauts", 1, 'did you mean "status"?'),
        ("add-k8s", 1, 'does not support Juju\'s command "add-k8s"'),
        ("help nonsense", 1, "is not a grigri command"),
        ("--nonsense", 2, "option provided but not defined"),
        ("status", 1, "no controllers registered"),
        ("status \udcff", 2, "is not UTF-8"),
        ("status --color --no-color", 2, "cannot mix"),
        ("deploy ./missing", 1, "no charm was found"),
        ("deploy Bad_Name", 1, "not a charm"),
        ("deploy ./x --storage data", 2, "key=value"),
        ("refresh web --path a --switch b", 2, "together"),
        ("refresh web --watch", 2, "source folder"),
        ("refresh web --watch --rolling", 2, "together"),
        ("refresh web --batch 2", 2, "--batch works only with --rolling"),
        ("refresh web --rolling --on-failure retry", 2, "use rollback or pause"),
        ("refresh web --rollback --path a", 2, "--rollback and --path cannot"),
        ("refresh web --pause --abort", 2, "--pause and --abort cannot"),
        ("deploy ./x -n 0", 2, "positive"),
        ("add-model Bad_Name", 1, "not a valid name"),
        ("add-model ok -c other", 1, "no controllers registered"),
        ("add-model ok --config missing.yaml", 1, "missing.yaml"),
        ("add-machine -m other", 1, "no controllers registered"),
        ("add-machine --base ubuntu@24.04 --series noble", 2, "together"),
        ("bootstrap nimbus", 1, 'unknown cloud "nimbus"'),
        ("config web a b", 2, "multiple keys"),
        ("config web a b=1", 2, "cannot get"),
        ("config web a=1 a=2", 2, "more than once"),
        ("config web =1", 2, "key=value"),
        ("config web a=1 --reset a", 2, "set and reset"),
        ("config web a=@missing", 1, "missing"),
        ("debug-log --level loud", 2, "is not one of"),
        ("debug-log --replay -n 5", 2, "--lines cannot"),
        ("operations --units web", 1, "invalid unit name"),
        ("operations --machines web/0", 1, "invalid machine id"),
        ("operations --apps web/0", 1, "invalid application name"),
        ("show-unit web/0 --related-unit db", 2, "invalid unit name"),
        ("switch a -m b", 2, "not both"),
        ("destroy-model m --no-wait", 2, "without --force"),
        ("destroy-model m --timeout 1m", 2, "only be used with --force"),
        ("exec ls", 2, "no target"),
        ("exec --all -u a/0 ls", 2, "cannot specify --all"),
        ("kill-controller .. --no-prompt", 1, "not found"),
        ("remove-relation web", 2, "two applications"),
        ("remove-unit web", 1, "invalid unit name"),
        ("resolved", 2, "no unit specified"),
        ("version -o /missing/file", 1, "no such file"),
    ],
)
def test_bad_input_gets_one_error_line_and_starts_nothing(run, data, line, code, message):
    result = run(*line.split())
    assert (result.code, result.out) == (code, "")
    assert result.err.startswith("ERROR ")
    assert result.err.count("\n") == 1
    assert message in result.err
    assert not data.exists()


def test_help_lists_every_command(run):
    listed = [line.split()[0] for line in run("help", "commands").out.splitlines()]
    assert listed == [command.name for command in catalog.all_commands()]
    assert run().out == run("--help").out == run("help").out


def test_help_for_a_command_is_the_same_however_it_is_asked_for(run):
    text = run("help", "integrate").out
    assert text.startswith("Usage: grigri integrate")
    assert text == run("relate", "-h").out == run("--help", "integrate").out


def test_version_prints_as_text_or_as_a_document(run):
    text = run("version").out
    assert text.startswith(f"{VERSION}-")
    assert run("--version").out == run("version", "--format", "yaml").out == text
    assert json.loads(run("version", "--all", "--format=json").out)["version"] == text.strip()


def test_an_interrupt_ends_with_one_line(run, monkeypatch):
    def interrupt(_args):
        raise KeyboardInterrupt

    monkeypatch.setattr(catalog.load("version"), "run", interrupt)
    result = run("version")
    assert (result.code, result.err) == (130, "ERROR interrupted\n")


@pytest.mark.slow
def test_arguments_are_utf8_in_an_ascii_locale(data, tmp_path):
    forced = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "grigri", "version", "-o", tmp_path / "café"]
    subprocess.run(command, env=forced, check=True)
    assert VERSION in (tmp_path / "café").read_text()


def version_into(stdout):
    command = [sys.executable, "-m", "grigri", "version"]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_a_closed_pipe_ends_the_command_in_silence():
    reader, writer = os.pipe()
    os.close(reader)
    result = version_into(writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_a_full_disk_is_one_error_line():
    full = os.open("/dev/full", os.O_WRONLY)
    result = version_into(full)
    os.close(full)
    assert (result.returncode, result.stderr) == (1, "ERROR no space left on device\n")


@pytest.mark.parametrize("entry", ["main import main", "shim import juju as main"])
def test_ctrl_c_during_the_imports_is_one_error_line(entry):
    script = f"""
import sys
class Interrupting:
    def find_spec(name, *_):
        if name not in ("grigri", "grigri.cli", "grigri.cli.main", "grigri.cli.shim"):
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupting)
from grigri.cli.{entry}
sys.exit(main())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "ERROR interrupted\n")
