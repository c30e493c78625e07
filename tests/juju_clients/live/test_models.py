"""The real client adds, describes, protects and destroys models."""

import yaml

RECORDING = "models"


def test_a_model_is_added_and_switched_to(session, juju):
    juju("add-model", "one", "local/localhost", "--config", "update-status-hook-interval=2m")
    assert juju("switch").strip() == "local:admin/one"
    assert session.observe("model-config", "-m", "one", "update-status-hook-interval") == "2m\n"
    shown = juju.json("show-model")["one"]
    assert (shown["cloud"], shown["credential"]["name"]) == ("local", "empty")
    assert "already exists" in juju.refused("add-model", "one")
    assert "nowhere" in juju.refused("add-model", "two", "local/nowhere")


def test_a_model_is_added_for_another_owner(session, juju):
    session.grigri("add-user", "bob")
    juju("add-model", "his", "--owner", "bob", "--credential", "empty")
    assert "bob/his" not in juju("models", "--uuid", "--exact-time")
    assert "bob/his" in [each["name"] for each in juju.json("models", "--all")["models"]]
    assert [each["name"] for each in juju.json("models", "--user", "bob")["models"]] == ["bob/his"]


def test_model_defaults_reach_a_new_model(session, juju):
    juju("model-defaults", "apt-mirror=http://all.test", "automatically-retry-hooks=false")
    juju("model-defaults", "--region", "localhost", "apt-mirror=http://near.test")
    assert yaml.safe_load(juju("model-defaults", "--format=yaml", "apt-mirror"))["apt-mirror"] == {
        "default": "",
        "controller": "http://all.test",
        "regions": [{"name": "localhost", "value": "http://near.test"}],
    }
    juju("add-model", "two", "--no-switch")
    assert session.observe("model-config", "-m", "two", "apt-mirror") == "http://near.test\n"
    juju("model-defaults", "--region", "local/localhost", "--reset", "apt-mirror")
    juju("model-defaults", "--cloud", "local", "--reset", "apt-mirror,automatically-retry-hooks")
    assert ".test" not in juju("model-defaults")
    session.observe("model-defaults", "apt-mirror")


def test_a_protected_model_is_not_destroyed(session, juju):
    juju("disable-command", "destroy-model", "in use")
    assert "in use" in juju("disabled-commands")
    assert "destroy-model" in juju("disabled-commands", "--all")
    assert "juju enable-command" in juju.refused("destroy-model", "--no-prompt", "one")
    juju("enable-destroy-controller")
    juju("disable-command", "all")
    juju("enable-command", "all")
    assert session.observe("disabled-commands", "-m", "one", "--format=json").strip() == "[]"


def test_a_model_is_destroyed_with_its_machines(session, juju):
    session.grigri("deploy", "-m", "one", "db", "--channel", "14/stable")
    session.wait("-m", "one")
    asked = juju.refused("destroy-model", "one", stdin="no\n")
    assert "1 machine will be destroyed" in asked and '"db"' in asked
    assert "Model destroyed" in juju.run("destroy-model", "one", stdin="one\n").stderr
    juju("destroy-model", "--no-prompt", "--force", "--no-wait", "--timeout", "1m", "two")
    juju("destroy-model", "--no-prompt", "--destroy-storage", "bob/his")
    left = [each["name"] for each in juju.json("models", "--all")["models"]]
    assert left == ["admin/controller", "admin/default"]
