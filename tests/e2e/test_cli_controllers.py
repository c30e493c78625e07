"""The commands that make, choose and destroy controllers and models."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from grigri.client import Client, ClientFiles
from grigri.wire.models import ShowController
from tests.support.charm_files import METADATA, write_folder
from tests.support.cli import Grigri
from tests.support.sandboxes import require_sandboxes


@pytest.fixture(scope="module")
def cli(tmp_path_factory, cache):
    require_sandboxes()
    cli = Grigri(tmp_path_factory.mktemp("data"), cache)
    cli("bootstrap", "local", "dev", "--add-model", "main", "--model-default", "extra-info=all")
    yield cli
    cli.kill_controllers()


def test_two_first_commands_at_once_share_one_controller(fresh):
    cli = fresh
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: cli("add-model", name), ["a", "b"]))
    names = [model["short-name"] for model in cli.json("models")["models"]]
    assert names == ["a", "b", "controller", "default"]
    refusal = cli.run("destroy-controller", "local", "--no-prompt")
    assert "--destroy-all-models" in refusal.stderr
    cli("destroy-controller", "local", "--destroy-all-models", stdin="local\n")
    assert cli.json("controllers")["controllers"] == {}
    assert list((cli.data / "controllers").iterdir()) == []


def test_the_controller_is_listed_and_shown(cli):
    row = cli("controllers", "--refresh").splitlines()[1].split()
    assert row[:5] == ["dev*", "main", "admin", "superuser", "local/localhost"]
    assert "password" not in yaml.safe_load(cli("show-controller"))["dev"]["account"]
    assert cli.json("show-controller", "--show-password")["dev"]["account"]["password"]


def test_the_next_command_restarts_a_killed_controller(cli):
    killed = cli.controller_pid("dev")
    os.kill(killed, signal.SIGKILL)
    assert 'Model "admin/main" is empty' in cli.run("status").stderr
    assert cli.controller_pid("dev") != killed


def test_the_client_files_alone_reach_the_controller_over_tls(cli, tmp_path):
    for file in cli.data.glob("*.yaml"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    with Client.for_controller("dev", ClientFiles(str(tmp_path))) as client:
        assert client.call(ShowController()).name == "dev"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bootstrap local dev", "already exists"),
        ("bootstrap local ../up", "invalid controller name"),
        ("bootstrap local new --config test-mode=red", "test-mode"),
        ("add-model main", "already exists"),
        ("add-model new --config test-mode=red", "test-mode"),
        ("switch nothing", "not the name of a model or controller"),
        ("destroy-model controller --no-prompt", "destroy-controller"),
    ],
)
def test_a_refusal_leaves_controllers_and_models_as_they_were(cli, line, cause):
    before = cli.json("show-controller"), cli.json("controllers")
    result = cli.run(*line.split())
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert (cli.json("show-controller"), cli.json("controllers")) == before
    assert [each.name for each in (cli.data / "controllers").iterdir()] == ["dev"]


def test_a_model_is_added_chosen_and_destroyed(cli):
    cli("add-model", "test", "--config", "extra-info=mine")
    assert cli("switch") == "dev:admin/test\n"
    assert "test*" in cli("models")
    assert cli.json("show-model")["test"]["name"] == "admin/test"
    assert cli("model-config", "extra-info") == "mine\n"
    assert cli.run("switch", "main").stderr == "dev:admin/test -> dev:admin/main\n"
    assert "aborted" in cli.run("destroy-model", "test", stdin="y\n").stderr
    cli("destroy-model", "dev:test", stdin="test\n")
    assert "test" not in cli("models")


def test_model_config_takes_back_what_it_printed(cli):
    printed = cli("model-config", "--format", "yaml")
    assert yaml.safe_load(printed)["extra-info"] == {"value": "all", "source": "controller"}
    cli("model-config", "extra-info=changed")
    cli("model-config", "--file", "-", stdin=printed)
    assert cli("model-config", "--format", "yaml") == printed
    cli("model-config", "extra-info=changed")
    cli("model-config", "--reset", "extra-info")
    assert ["extra-info", "controller", "all"] in map(str.split, cli("model-config").splitlines())


def test_a_failing_hook_stops_destroy_model_until_it_is_forced(cli, tmp_path):
    write_folder(tmp_path, {"metadata.yaml": METADATA, "hooks/stop": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "hooks/stop").chmod(0o755)
    cli("add-model", "stuck", "--no-switch")
    cli("deploy", "-m", "stuck", tmp_path)
    cli("wait", "-m", "stuck")
    assert "all data on their own disks" in cli.run("destroy-model", "stuck", stdin="\n").stderr
    result = cli.run("destroy-model", "stuck", "--no-prompt")
    assert result.returncode == 1
    assert 'demo/0: hook failed: "stop"' in result.stderr
    cli("destroy-model", "stuck", "--no-prompt", "--force")
    assert "stuck" not in cli("models")


def test_a_second_controller_is_made_aside_and_killed(cli):
    cli("bootstrap", "local", "aside", "--no-switch", "--here")
    assert cli("switch") == "dev:admin/main\n"
    assert "Controller: aside" in cli("models", "-c", "aside")
    cli("kill-controller", "aside", "--no-prompt")
    assert list(cli.json("controllers")["controllers"]) == ["dev"]
