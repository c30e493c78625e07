"""A controller on an instance of the EC2 stand-in, whose user data real cloud-init boots in LXD."""

import yaml

from tests.support.controller_wheels import cache_controller_wheels
from tests.support.ec2 import ZONES, ec2_stand_in
from tests.support.guests import Guests
from tests.support.lxd import GATEWAY, lxd_server
from tests.support.lxd_image import BASE
from tests.support.shell_charms import write_shell_charm


def test_a_controller_is_launched_runs_a_charm_and_leaves_nothing(tmp_path, cache):
    cache_controller_wheels(cache, "ec2")
    with lxd_server() as lxd, lxd.network(), ec2_stand_in(Guests(lxd), GATEWAY) as ec2:
        grigri = lxd.grigri(tmp_path / "data", cache)
        ec2.introduce(grigri, tmp_path)
        wanted = (f"--bootstrap-base={BASE}", f"--to=zone={ZONES[-1]}")
        grigri("bootstrap", "standin", "far", "--add-model=work", *wanted)
        grigri("deploy", write_shell_charm(tmp_path / "demo"), "--base", BASE)

        own = grigri.on("controller")
        own.wait()
        machine = own.status()["machines"]["0"]
        instance = machine["instance-id"]
        assert machine["controller-member-status"] == "has-vote"
        assert f"availability-zone={ZONES[-1]}" in machine["hardware"]
        assert {("tcp", 22, "0.0.0.0/0"), ("tcp", 17070, "0.0.0.0/0")} <= ec2.ingress(instance)

        key = ec2.guests.shell(instance, "cat /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
        user_data = yaml.safe_load(ec2.guests.shell(instance, "cloud-init query userdata"))
        assert key not in user_data["ssh_keys"]["ed25519_public"]
        assert (grigri.data / "launches/far/known_hosts").read_text().split()[2:] == [key]

        grigri.wait()
        assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
        own("audit", "--fix")
        assert len(ec2.instances()) == 2

        grigri("destroy-controller", "far", "--destroy-all-models", "--no-prompt")
        ended = [call["InstanceId.1"] for call in ec2.calls if "Terminate" in call["Action"]]
        assert ended[0] != instance == ended[-1]
        assert (ec2.leftovers(), lxd.names()) == ([], [])
        assert not list(grigri.data.glob("launches/*"))
