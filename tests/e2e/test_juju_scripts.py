"""What scripts that were written for Juju pass to the shim, and read from it."""

import json
import re
import subprocess
from dataclasses import replace

import pytest
import yaml

from grigri import JUJU_VERSION
from grigri.domain.secrets import is_secret_uri, new_secret_id
from tests.support.charm_files import METADATA, write_folder
from tests.support.shell_charms import write_shell_charm


@pytest.fixture
def through_shim(grigri, shims):
    def run(*line):
        return subprocess.check_output([shims / "juju", *line], env=grigri.env, text=True)

    return run


def test_bootstrap_takes_only_its_own_agent_version(fresh):
    assert JUJU_VERSION in fresh.refused("bootstrap", "--agent-version=3.1.0")
    assert not fresh.json("controllers").get("controllers")
    fresh("bootstrap", f"--agent-version={JUJU_VERSION}")
    assert fresh.json("controllers")["controllers"]["local"]["agent-version"] == JUJU_VERSION


def test_a_secrets_id_can_be_a_bare_key_in_a_query():
    ids = {new_secret_id() for _ in range(100)}
    assert len(ids) == 100
    assert all(each[0].isalpha() and is_secret_uri(each) for each in ids)
    assert {each[-1] for each in ids} == {"0", "g"}  # Juju's parser refuses bits past twelve bytes


def test_a_secrets_content_is_under_data_only_in_json(grigri):
    grigri("add-secret", "login", "password=sesame")
    [as_yaml] = yaml.safe_load(grigri("show-secret", "login", "--reveal")).values()
    [as_json] = grigri.json("show-secret", "login", "--reveal").values()
    assert as_yaml["content"] == as_json["content"]["Data"] == {"password": "sesame"}


def test_the_type_of_trust_is_bool(grigri, tmp_path):
    write_folder(tmp_path, {"metadata.yaml": METADATA, "dispatch": "#!/bin/sh\n"})
    grigri("deploy", tmp_path, "app")
    assert grigri.json("config", "app")["application-config"]["trust"]["type"] == "bool"


def test_a_failed_relation_hook_names_the_other_endpoint(grigri, tmp_path):
    metadata = METADATA + "provides: {out: {interface: x}}\nrequires: {in: {interface: x}}\n"
    write_shell_charm(tmp_path, '[ "$hook" != in-relation-created ]', {"metadata.yaml": metadata})
    grigri("deploy", tmp_path, "web")
    grigri("deploy", tmp_path, "db")
    grigri("integrate", "web:in", "db:out")
    assert grigri.run("wait").returncode
    unit = grigri.json("status")["applications"]["web"]["units"]["web/0"]
    assert unit["workload-status"]["message"] == 'hook failed: "in-relation-created" for db:out'


def test_wait_for_takes_the_lines_of_shell_suites_and_of_jubilant(grigri, through_shim, tmp_path):
    through_shim("deploy", write_shell_charm(tmp_path), "awaited")
    summary = through_shim("wait-for", "application", "--timeout=2m", "awaited")
    assert yaml.safe_load(summary) == {"properties": {"life": "alive", "status": "active"}}
    # Jubilant's `cli` puts the model straight after the first word.
    model = grigri.status()["model"]["name"]
    through_shim("wait-for", "--model", model, "unit", "awaited/0", "--query=len(machines)==1")
    grigri("wait", "awaited", "--for", "active")


def test_a_channel_for_a_local_charm_gets_a_warning(grigri, tmp_path):
    done = grigri.run("deploy", write_shell_charm(tmp_path), "--channel=stable")
    assert "WARNING --channel has no effect on a local charm" in done.stderr
    assert grigri.json("status")["applications"]["demo"]["charm-origin"] == "local"


def test_models_gives_the_users_own_access(grigri):
    listed = grigri.json("models")["models"]
    assert {(each["access"], each["last-connection"]) for each in listed} == {("admin", "just now")}


def test_commands_to_copy_name_the_program_that_was_called(grigri, through_shim):
    grigri("model-config", "cloudinit-userdata=packages: [jq]")
    assert "<value set, see grigri model-config cloudinit-userdata>" in grigri("model-config")
    assert "<value set, see juju model-config cloudinit-userdata>" in through_shim("model-config")
    assert re.search(r"^ +juju register \S+$", through_shim("add-user", "copier"), re.MULTILINE)
    grigri("remove-user", "copier", "--yes")


def test_model_config_shows_the_store_that_is_in_force(grigri):
    with_store = replace(grigri, variables={"CHARMHUB_URL": "http://127.0.0.1:9"})
    assert with_store("model-config", "charmhub-url") == "http://127.0.0.1:9\n"
    grigri("model-config", "charmhub-url=http://127.0.0.1:7")
    assert with_store("model-config", "charmhub-url") == "http://127.0.0.1:7\n"


def test_model_defaults_takes_a_cloud_a_region_and_its_own_output(fresh):
    assert 'did you mean "extra-info"' in fresh.run("bootstrap", "--config=extra-inf=x").stderr
    fresh("model-defaults", "--cloud", "local", "extra-info=all")
    fresh("model-defaults", "local/localhost", "extra-info=here")
    saved = fresh("model-defaults", "--format=yaml")
    for place in ((), ("--region", "localhost")):
        fresh("model-defaults", *place, "extra-info=changed")
        fresh("model-defaults", *place, "--file", "-", stdin=saved)
    assert fresh("model-defaults", "--format=yaml") == saved
    assert yaml.safe_load(saved)["extra-info"]["regions"] == [
        {"name": "localhost", "value": "here"}
    ]

    for place in (("--cloud", "nosuch"), ("--region", "nosuch/localhost"), ("nosuch/localhost",)):
        assert 'no cloud "nosuch"' in fresh.refused("model-defaults", *place, "extra-info=x")
    other = json.dumps({"clouds": {"other": {"type": "manual"}}})
    (file := fresh.data / "other.yaml").write_text(other)
    fresh("add-cloud", "other", "-f", file, "-c", "local", "--force")
    fresh("model-defaults", "--cloud", "other", "extra-info=x")
    assert fresh("model-defaults", "--format=yaml") == saved

    fresh("add-model", "tagged", "--config", "resource-tags=team=web")
    for form in ("json", "yaml"):
        saved = fresh("model-config", "--format", form)
        assert {"team": "web"} in yaml.safe_load(saved)["resource-tags"].values()
        fresh("model-config", "resource-tags=team=other", "extra-info=changed")
        fresh("model-config", "--file", "-", stdin=saved)
        assert fresh("model-config", "--format", form) == saved
