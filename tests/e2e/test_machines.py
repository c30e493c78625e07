"""Placement, constraints and the commands that show one thing, on the local cloud."""

import shlex

import pytest

from tests.support.charm_files import write_folder
from tests.support.why import causes, cure


@pytest.fixture(scope="module")
def model(shared_model, tmp_path_factory):
    files = {
        "metadata.yaml": "name: ring\nsummary: s\ndescription: d\npeers: {ring: {interface: r}}\n",
        "hooks/start": "#!/bin/sh\nstatus-set active ready\n",
        "hooks/ring-relation-joined": "#!/bin/sh\nrelation-set name=$(hostname)\n",
    }
    charm = write_folder(tmp_path_factory.mktemp("ring"), files)
    shared_model("deploy", charm, "-n", 2, "--to", "lxd,0", "--constraints", "mem=1G")
    shared_model.wait()
    return shared_model


def test_a_unit_becomes_active_in_a_container_of_a_new_machine(model):
    unit = model.unit("ring/0")
    assert (unit["machine"], unit["workload-status"]["current"]) == ("0/lxd/0", "active")
    assert model.shell("ring/0", "hostname").strip().endswith("-0-lxd-0")
    assert "arch=" in model.status()["machines"]["0"]["hardware"]


def test_a_directive_that_the_cloud_lacks_is_refused_with_those_that_it_takes(model):
    before = model.status()["machines"]
    assert "lxd" in model.refused("add-unit", "ring", "--to", "bogus")
    assert model.status()["machines"] == before


def test_show_unit_has_what_its_peers_wrote(model):
    (relation,) = model.json("show-unit", "ring/1")["ring/1"]["relation-info"]
    assert relation["related-units"]["ring/0"]["data"]["name"].endswith("-0-lxd-0")
    assert relation["local-unit"]["in-scope"]


def test_show_application_and_constraints_agree(model):
    assert model.json("show-application", "ring")["ring"]["constraints"] == {"mem": 1024}
    model("set-constraints", "ring", "cores=2", "mem=2G")
    assert model("constraints", "ring") == "cores=2 mem=2048M\n"
    model("set-model-constraints", "root-disk=8G")
    assert model.json("model-constraints") == {"root-disk": 8192}
    assert "unknown constraint" in model.refused("set-model-constraints", "ram=1G")


def test_the_status_log_tells_how_a_unit_and_its_machine_came_up(model):
    workload = model.json("show-status-log", "ring/0", "--type", "workload")
    assert [(event["status"], event["message"]) for event in workload] == [("active", "ready")]
    assert "waiting for its host" in model("show-status-log", "0/lxd/0")
    assert len(model.json("show-status-log", "0", "-n", 2)) == 2


def test_audit_finds_nothing_in_a_healthy_model(model):
    assert model.json("audit") == {"machines": 2, "instances": 2, "findings": []}


def test_model_defaults_reach_new_models_and_their_resets(fresh):
    fresh("add-model", "first")
    fresh("model-defaults", "extra-info=all", "automatically-retry-hooks=false")
    fresh("model-defaults", "--region", "localhost", "extra-info=here")
    assert "not a duration" in fresh.refused("model-defaults", "boot-timeout=x")
    assert fresh("model-config", "extra-info") == "\n"
    fresh("model-config", "--reset", "extra-info")
    assert fresh("model-config", "extra-info") == "here\n"
    fresh("add-model", "second")
    retry = fresh.json("model-config")["automatically-retry-hooks"]
    assert retry == {"Value": False, "Source": "controller"}


def test_a_boot_that_hangs_becomes_an_error_in_every_format_and_can_be_retried(grigri):
    grigri("model-config", "boot-timeout=2s", "cloudinit-userdata=preruncmd: [sleep 600]")
    grigri("add-machine")
    cause = "the agent did not connect within 2s; the last boot stage was"
    assert cause in grigri.refused("wait")
    for form in ("tabular", "yaml", "json", "oneline", "summary"):
        shown = grigri("status", "--format", form)
        assert "error" in shown and "the agent did not connect" in shown, form

    grigri("model-config", "--reset", "boot-timeout,cloudinit-userdata")
    cure(grigri, cause)
    grigri.wait()
    assert grigri.json("audit") == {"machines": 1, "instances": 1, "findings": []}


def test_a_long_message_with_escape_codes_keeps_one_row_and_is_whole_in_json(model):
    message = "first\n\x1b[2J" + "x" * 2000 + " the cause"
    model.shell("ring/1", f"status-set blocked {shlex.quote(message)}")
    table = model("status")
    (row,) = [line for line in table.splitlines() if line.startswith("ring/1")]
    assert "\x1b" not in table and row.endswith("the cause") and len(row) < 400
    assert model.unit("ring/1")["workload-status"]["message"] == message
    text = model("why", "ring/1")
    assert "\x1b" not in text and text.splitlines()[0].endswith("the cause") and len(text) < 600
    assert causes(model, "ring/1")[0]["chain"][0]["message"] == message
