"""The real client reads, sets and backs up the controller, and is kept from destroying it."""

import pytest
import yaml

RECORDING = "controller"


def test_the_controller_is_described(juju):
    shown = juju.json("show-controller")["local"]
    assert "errors" not in shown, shown["errors"]
    assert (set(shown["models"]), shown["account"]["access"]) == (
        {"controller", "default"},
        "superuser",
    )
    assert juju.json("controllers", "--refresh")["controllers"]["local"]["model-count"] == 2


def test_its_settings_are_changed(session, juju):
    juju("controller-config", "model-logs-size=30M", "auditing-enabled=false")
    juju("controller-config", "max-charm-state-size=5000", "max-debug-log-duration=1h")
    assert session.observe("controller-config", "model-logs-size") == "30M\n"
    assert yaml.safe_load(juju("controller-config", "--format=yaml"))["auditing-enabled"] is False
    assert juju("controller-config", "max-charm-state-size") == "5000\n"


def test_secrets_are_in_the_internal_backend(session, juju):
    session.grigri("add-secret", "key", "value=1")
    listed = juju.json("secret-backends", "--reveal")
    assert listed == {"internal": {"backend": "controller", "secrets": 1, "status": "active"}}
    assert juju.json("show-secret-backend", "internal") == listed
    assert juju.json("show-model")["default"]["secret-backends"]["internal"]["num-secrets"] == 1
    assert "only the internal" in juju.refused("remove-secret-backend", "vault")


def test_nothing_is_done_where_nothing_is_needed(juju):
    assert juju.json("enable-ha", "-n", "1") == {"maintained": ["0"]}
    done = juju.run("upgrade-model", "--dry-run", "--agent-stream", "proposed")
    assert (done.returncode, done.stderr) == (0, "no upgrades available\n")


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        ("destroy-controller local --no-prompt --destroy-all-models", "grigri destroy-controller"),
        ("kill-controller local --no-prompt", "grigri kill-controller"),
        ("enable-ha -n 3 --constraints mem=1G", "grigri enable-ha"),
        ("upgrade-model --agent-version 3.6.99", "grigri upgrade-controller"),
        ("upgrade-controller", "grigri upgrade-controller"),
        ("dashboard", "grigri dashboard"),
    ],
)
def test_what_only_grigris_client_can_do_is_refused(juju, command, cure):
    assert cure in juju.refused(*command.split())
    assert [each["life"] for each in juju.json("models")["models"]] == ["alive", "alive"]
