"""Trust, exposure, spaces and proxies, with an ops charm driven by Jubilant."""

import jubilant

from tests.support.jubilant_juju import ops_charm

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
