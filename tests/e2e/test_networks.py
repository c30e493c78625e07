"""Trust, exposure, spaces and proxies, on real machines."""

import jubilant

from tests.support.charm_files import METADATA
from tests.support.jubilant_juju import ops_charm
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

SOURCE = """
import ops


class Curious(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.config_changed, self.look)

    def look(self, event):
        try:
            self.unit.status = ops.ActiveStatus(self.model.get_cloud_spec().type)
        except ops.ModelError:
            self.unit.status = ops.BlockedStatus("untrusted")


ops.main(Curious)
"""


def test_a_charm_is_trusted_exposed_bound_and_proxied(juju, tmp_path):
    juju.model_config({"apt-http-proxy": "http://127.0.0.1:9"})
    juju.deploy(ops_charm(tmp_path / "curious", "name: curious", SOURCE))
    juju.wait(jubilant.all_blocked)
    assert "127.0.0.1:9" in juju.exec("cat /etc/apt/apt.conf.d/95-juju-*", machine=0).stdout

    juju.trust("curious")
    juju.cli("expose", "curious")
    juju.cli("add-space", "inner")
    juju.cli("bind", "curious", "inner", "--force")
    application = juju.wait(jubilant.all_active).apps["curious"]
    assert application.exposed
    assert application.endpoint_bindings[""] == "inner"
    assert "inner" in juju.cli("spaces")
    assert "curious" in juju.cli("show-space", "inner")
    assert "space: alpha" in juju.cli("subnets")

    juju.trust("curious", remove=True)
    juju.wait(jubilant.all_blocked)


def test_a_charms_addresses_follow_its_bindings(grigri, tmp_path):
    def addresses():
        """What the peer endpoint binds and publishes, and what the extra binding binds."""
        grigri.wait()
        script = """network-get ring --bind-address
            relation-get -r "$(relation-ids ring)" ingress-address demo/0
            network-get admin --bind-address"""
        return grigri.shell("demo/0", script).split()

    endpoints = "peers: {ring: {interface: ring}}\nextra-bindings: {admin: }\n"
    charm = write_shell_charm(tmp_path / "demo", files={"metadata.yaml": METADATA + endpoints})
    grigri("add-machine")
    grigri.wait()
    usual, second = grigri.status()["machines"]["0"]["dns-name"], "192.0.2.7"
    grigri.shell("0", f"ip link add d0 type veth peer name d1 && ip addr add {second}/24 dev d0")
    eventually(lambda: "192.0.2.0/24" in grigri("subnets"))
    grigri("add-space", "inner", "192.0.2.0/24")
    grigri("model-config", "default-space=inner")

    grigri("deploy", charm, "--to", "0", "--bind", "admin=alpha")
    assert addresses() == [second, second, usual]
    grigri("refresh", "demo", "--path", charm, "--bind", "ring=alpha admin=inner")
    assert addresses() == [usual, usual, second]
    assert "no address in space" in grigri.refused("move-to-space", "alpha", "192.0.2.0/24")
    grigri("move-to-space", "alpha", "192.0.2.0/24", "--force")
    assert addresses() == [usual, usual, usual]
