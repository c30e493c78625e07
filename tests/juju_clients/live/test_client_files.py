"""The real client and grigri share one folder, and each keeps what the other wrote."""

import pytest
import yaml

from tests.juju_clients.sites import CONTROLLER

RACK = {"type": "maas", "auth-types": ["oauth1"], "endpoint": "http://127.0.0.1:9/MAAS"}


@pytest.mark.parametrize("client", ["TEST_JUJU", "TEST_JUJU_4"])
def test_controllers_accounts_and_models(session, client):
    juju, files = session.program("juju", client), session.site.files
    files.update_controller(CONTROLLER, {"node-hosts": {}})
    before = files.controller(CONTROLLER), files.account(CONTROLLER)
    juju("switch", "controller")
    juju("controllers", "--refresh")
    assert before[0].items() <= files.controller(CONTROLLER).items()
    assert before[1] == files.account(CONTROLLER)
    assert "controller" in session.grigri("whoami")
    session.grigri("switch", "default")
    assert juju.json("whoami")["model"] == "default"
    assert "downloaded" not in juju.run("status").stderr


def test_clouds_and_credentials(session, juju, tmp_path):
    def add(program, name):
        login = {"auth-type": "oauth1", "maas-oauth": "a:b:c"}
        (clouds := tmp_path / "clouds.yaml").write_text(yaml.dump({"clouds": {name: RACK}}))
        (keys := tmp_path / "keys.yaml").write_text(
            yaml.dump({"credentials": {name: {"me": login}}})
        )
        program("add-cloud", name, "-f", clouds, "--client")
        program("add-credential", name, "-f", keys, "--client")

    racks = {"first": session.grigri, "second": juju, "third": session.grigri}
    for name, program in racks.items():
        add(program, name)
    for program in (session.grigri, juju):
        for command in ("clouds", "credentials"):
            assert all(name in program(command, "--client") for name in racks)
    for name in racks:
        juju("remove-credential", name, "me", "--client")
        session.grigri("remove-cloud", name, "--client")
