"""The real client registers and logs in, on files of its own and on grigri's.

A login's requests hold keys that differ in each run, so they are not recorded:
tests/controller/juju_api/test_logins.py makes the same ones.
"""

import re

import pytest
import yaml

from tests.juju_clients.sites import CONTROLLER
from tests.support.cli import Grigri

OTHER = {"uuid": "9a5e3c1e-0000-4000-8000-000000000000", "api-endpoints": ["127.0.0.1:9"]}


def string_in(text):
    return re.search(r" register (\S+)", text)[1]


@pytest.fixture
def own(session, tmp_path):
    """Both programs, on a new folder that already knows another controller."""
    (data := tmp_path / "data").mkdir()
    (data / "controllers.yaml").write_text(yaml.dump({"controllers": {"other": OTHER}}))
    juju = session.program("juju", "TEST_JUJU", JUJU_DATA=data)
    return juju, session.site.network.grigri(Grigri(data, tmp_path / "cache"))


@pytest.mark.parametrize("joiner", ["juju", "grigri"])
@pytest.mark.parametrize("inviter", ["juju", "grigri"])
def test_either_program_registers_with_the_string_of_either(session, juju, own, inviter, joiner):
    name = f"{inviter}.{joiner}"
    string = string_in((juju if inviter == "juju" else session.grigri)("add-user", name.title()))
    juju("grant", name, "read", "default")
    own[joiner == "grigri"]("register", string, stdin="secret\nsecret\nwork\n")
    for program in (*own, *own):
        assert "default" in program("status")
        assert name in program("whoami").lower()
    assert set(own[0].json("controllers")["controllers"]) == {"other", "work"}


def test_a_login_needs_no_stored_password_and_ends_with_it(session, juju, own):
    ops, grigri = own
    ops("register", string_in(juju("add-user", "ops")), stdin="first\nfirst\nwork\n")
    juju("grant", "ops", "write", "default")
    assert "first" not in (grigri.data / "accounts.yaml").read_text()
    ops("switch", "admin/default")
    ops("debug-log", "--no-tail")
    ops("deploy", "./tests/juju_clients/charms/blog")

    ops("logout")
    assert "invalid entity name or password" in ops.refused("login", "-u", "ops", stdin="no\n")
    ops("login", "-c", "work", stdin="ops\nfirst\n")
    ops("change-user-password", stdin="second\nsecond\n")
    assert "please enter password" in ops.run("status", stdin="second\n").stderr
    ops("status")

    juju("disable-user", "ops")
    assert "disabled" in ops.refused("status")
    juju("enable-user", "ops")
    grigri("logout")
    assert "please enter password" in ops.refused("login", "-u", "ops")

    grigri("login", "-u", "ops", stdin="second\n")
    ops("status")
    juju("change-user-password", "ops", "--no-prompt", stdin="third\n")
    assert "the session has ended" in ops.refused("status")
    ops("logout", "--force")
    ops("login", "-u", "ops", stdin="third\n")
    grigri("status")

    string = string_in(juju.run("change-user-password", "ops", "--reset").stderr)
    ops("logout")
    ops("register", "--replace", string, stdin="last\nlast\nwork\n")
    ops("logout")
    assert "expired" in ops.refused("register", "--replace", string, stdin="x\nx\nwork\n")


def test_login_by_address_trusts_the_controllers_ca(session, juju, own):
    juju("add-user", "dev")
    juju("change-user-password", "dev", "--no-prompt", stdin="secret\n")
    address = session.site.files.controller(CONTROLLER)["api-endpoints"][0]
    line = "login", address, "-c", "work", "-u", "dev", "--no-prompt"
    assert "not trusted" in own[0].refused(*line, stdin="secret\n")
    own[0](*line, "--trust", stdin="secret\n")
    for program in own:
        assert "user-name: dev" in program("show-user")


def test_juju_4_registers_and_logs_in(session, juju, own):
    newer = session.program("juju", "TEST_JUJU_4", JUJU_DATA=own[1].data)
    newer("register", string_in(juju("add-user", "newer")), stdin="secret\nsecret\nwork\n")
    newer("logout")
    newer("login", "-u", "newer", stdin="secret\n")
    for program in (newer, *own):
        assert "user-name: newer" in program("show-user")


def test_the_owner_keeps_both_programs_after_choosing_a_password(session, juju):
    juju("change-user-password", stdin="chosen\nchosen\n")
    juju("status")
    session.grigri("change-user-password", "ops", "--reset")
    juju("logout")
    juju("login", "-u", "admin", stdin="chosen\n")
    session.grigri("status", "-m", "default")
