"""The public Python client, against a real controller."""

import subprocess
import sys
from pathlib import Path

import pytest

from grigri import client as api
from tests.support.charmhub import charmhub, stock
from tests.support.shell_charms import write_shell_charm

EXAMPLE = Path(__file__).parents[2] / "examples/shop.py"
SCRIPT = """
case $JUJU_DISPATCH_PATH in
  actions/echo) action-set said="$(action-get word)" ;;
  actions/fail) action-fail "out of stock" ;;
  actions/linger) until [ -e /tmp/go ]; do sleep 0.1; done ;;
  hooks/config-changed) [ ! -e /tmp/broken ] ;;
esac
"""
FILES = {
    "actions.yaml": "{echo: {params: {word: {type: string}}}, fail: {}, linger: {}}",
    "config.yaml": "options: {size: {type: int}}",
}


@pytest.fixture
def model(grigri, monkeypatch):
    monkeypatch.setenv("GRIGRI_CACHE", str(grigri.cache))
    with api.Client.for_model(grigri.model, api.ClientFiles(str(grigri.data))) as client:
        yield client


def test_the_example_runs_and_leaves_no_model(controller):
    done = subprocess.run(
        [sys.executable, EXAMPLE], env=controller.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    *lines, refusal = done.stdout.splitlines()
    assert lines == [
        "Not yet: proxy is blocked: needs a backend relation",
        "proxy is active",
        "web is active",
        "Ahoy from web/0",
    ]
    assert refusal.startswith("Refused: ") and "eighty" in refusal
    assert "shop" not in (controller.data / "models.yaml").read_text()


def test_failures_and_timeouts_are_caught_by_class(grigri, model, tmp_path):
    write_shell_charm(tmp_path / "till", SCRIPT, FILES)
    api.deploy(model, tmp_path / "till", "till")
    api.wait(model)
    with pytest.raises(api.TimedOut, match="till/0: "):
        api.wait(model, status="maintenance", timeout=0)
    assert api.run_action(model, "till/0", "echo", {"word": "hi"}).results["said"] == "hi"
    with pytest.raises(api.Failed, match="out of stock"):
        api.run_action(model, "till/0", "fail")
    with pytest.raises(api.Conflict):
        api.deploy(model, tmp_path / "till", "till")
    with pytest.raises(api.Invalid, match="no channel"):
        api.deploy(model, tmp_path / "till", channel="edge")

    grigri.shell("till/0", "touch /tmp/broken")
    with pytest.raises(api.TimedOut, match="show-task"):
        api.run_action(model, "till/0", "linger", timeout=0)
    grigri.shell("0", "touch /tmp/go")
    model.call(api.SetConfig("till", {"size": 2}))
    with pytest.raises(api.Failed, match="config-changed"):
        api.wait(model)


def test_it_deploys_from_a_store_and_from_a_file_and_plans(grigri, model, tmp_path):
    with charmhub() as hub:
        stock(hub)
        grigri("model-config", f"charmhub-url={hub.url}")
        api.deploy(model, "db", channel="14/stable", revision=1, base="ubuntu@24.04")
        (tmp_path / "db.charm").write_bytes(hub.files["/files/db_2"])
    api.deploy(model, tmp_path / "db.charm", "copy", to="0")
    model.upload_charm = lambda path: pytest.fail("the controller has this charm already")
    api.deploy(model, tmp_path / "db.charm", "again", to="0")
    assert any("db/1" in line for line in model.plan(api.AddUnits("db")).changes)
    applications = model.call(api.Status())["applications"]
    assert (applications["db"]["charm-rev"], list(applications["db"]["units"])) == (1, ["db/0"])
    assert applications["copy"]["units"]["copy/0"]["machine"] == "0"


def test_an_address_and_a_login_need_no_files(controller, tmp_path, monkeypatch):
    monkeypatch.setenv("GRIGRI_DATA", str(tmp_path / "none"))
    files = api.ClientFiles(str(controller.data))
    details, password = files.controller("local"), files.account("local")["password"]

    def connect(password, model=""):
        login = {"ca_cert": details["ca-cert"], "user": "admin", "password": password}
        return api.Client.for_address(*details["api-endpoints"], **login, model=model)

    with connect("wrong") as client, pytest.raises(api.Unauthenticated):
        client.call(api.ListModels())
    with connect(password) as client, connect(password, "remote") as by_name:
        added = api.add_model(client, "remote")
        assert by_name.call(api.Status())["model"]["name"] == "remote"
        api.destroy_model(added)
        with pytest.raises(api.NotFound):
            by_name.call(api.Status())
    assert not (tmp_path / "none").exists()


def test_a_request_that_the_controller_lacks_is_named(model):
    with pytest.raises(api.Unsupported, match='does not know the request "from-the-future"'):
        model.call_route("from-the-future")
