"""Two people, each with their own client files, on one controller."""

import re
from dataclasses import replace

from tests.support.shell_charms import write_shell_charm

PASSWORD = " a pass phrase "


def registration(text):
    return re.search(r"grigri register (\S+)", text)[1]


def test_a_user_registers_works_within_their_grants_and_is_shut_out(grigri, tmp_path):
    admin, model = grigri, f"admin/{grigri.model}"
    ops = replace(admin, data=tmp_path / "ops", model=None)
    string = registration(admin("add-user", "ops", "Operations"))
    admin("grant", "ops", "read", model)
    assert "not valid" in ops.refused("register", string[:-40])
    ops("register", string, stdin=f"{PASSWORD}\r\n{PASSWORD}\r\nwork\r\n")
    assert ops.json("whoami") == {"controller": "work", "model": model, "user": "ops"}
    assert PASSWORD.strip() not in (ops.data / "accounts.yaml").read_text()
    assert "has been used" in ops.refused("register", "--replace", string, stdin="x\nx\n\n")
    assert [each["name"] for each in ops.json("models")["models"]] == [model]

    charm = write_shell_charm(tmp_path / "demo")
    assert "needs write access" in ops.refused("deploy", charm)
    admin("grant", "ops", "write", model)
    ops("deploy", charm)
    ops("disable-command", "remove-object", "in", "use")
    assert '"in use"' in admin.refused("remove-application", "demo", "--no-prompt")
    assert re.search(r"remove-object +in use", ops("disabled-commands"))
    ops("enable-command", "remove-object")
    assert re.search(rf"ops +{model} +deploy +done", admin("audit-log", "--user", "ops"))

    ops("logout")
    assert "not logged in" in ops.refused("status")
    assert "invalid entity" in ops.refused("login", "-u", "ops", stdin=PASSWORD.strip())
    ops("login", stdin=f"ops\n{PASSWORD}\n")
    admin("disable-user", "ops")
    assert "is disabled" in ops.refused("status")
    assert re.search(r"ops +Operations +login .*\(disabled\)", admin("users", "--all"))
    admin("remove-user", "ops", stdin="y\n")
    ops("unregister", "work", stdin="work\n")
    assert "no controllers" in ops.refused("whoami")


def test_the_owners_socket_is_not_used_for_anyone_else(fresh):
    fresh("bootstrap", "local", "local")
    fresh("add-user", "ops")
    fresh("change-user-password", "ops", "--no-prompt", stdin="theirs\n")
    assert "account loss" in fresh.refused("logout")
    fresh("change-user-password", stdin="mine\nmine\n")
    fresh("logout")
    assert "not logged in" in fresh.refused("models")
    fresh("login", "-u", "ops", "--no-prompt", stdin="theirs\n")
    assert "needs superuser access" in fresh.refused("add-user", "another")
    fresh("logout")
    assert "invalid entity" in fresh.refused("login", "-u", "admin", stdin="theirs\n")
    fresh("login", "-u", "admin", stdin="mine\n")
    assert fresh.json("show-user")["access"] == "superuser"


def test_a_reset_user_registers_again_and_adds_a_model_of_their_own(controller, tmp_path):
    admin, dev = controller, replace(controller, data=tmp_path / "dev")
    first = registration(admin("add-user", "dev"))
    second = registration(admin.run("change-user-password", "dev", "--reset").stderr)
    assert "registration string is wrong" in dev.refused("register", first, stdin="x\nx\n\n")
    dev("register", second, stdin="x\nx\n\n")
    admin("grant-cloud", "dev", "add-model", "local")
    dev("add-model", "own")
    admin("revoke-cloud", "dev", "add-model", "local")
    assert "needs add-model access" in dev.refused("add-model", "another")
    assert re.search(r"dev\* +admin +just now", dev("users", "own"))
    assert [each["name"] for each in admin.json("models", "--user", "dev")["models"]] == ["dev/own"]
    dev("disable-command", "all")
    assert [each["owner"] for each in admin.json("disabled-commands", "--all")] == ["dev"]
    admin("enable-destroy-controller")
    dev("destroy-model", "own", "--no-prompt")
    admin("revoke", "dev", "login")
    assert "no access to this controller" in dev.refused("models")
