"""A controller on an instance of the EC2 stand-in, whose user data real cloud-init boots in LXD."""

import contextlib

import yaml

from tests.support.controller_wheels import cache_controller_wheels
from tests.support.ec2 import ZONES, ec2_stand_in
from tests.support.guests import Guests
from tests.support.lxd import GATEWAY, lxd_server
from tests.support.lxd_image import BASE
from tests.support.postgresql import postgresql_server
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually


@contextlib.contextmanager
def database_on_the_bridge():
    """Its URL. Call it in LXD's network, where the server's port is nobody else's."""
    with postgresql_server() as server:
        name = server.new_database().partition("?")[0].rpartition("/")[2]
        server.stop()
        with (server.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        options = f"-k {server.folder} -c listen_addresses={GATEWAY} -c fsync=off"
        server.control("pg_ctl", "start", "-w", "-l", server.folder / "log", "-o", options)
        yield f"postgresql://postgres@{GATEWAY}/{name}?sslmode=disable"


def node_statuses(grigri):
    machines = grigri.json("show-controller")["far"]["controller-machines"]
    return {name: machine["ha-status"] for name, machine in machines.items()}


def test_a_controller_is_launched_outlives_its_first_machine_and_leaves_nothing(tmp_path, cache):
    cache_controller_wheels(cache, "ec2")
    with (
        lxd_server() as lxd,
        lxd.network(),
        database_on_the_bridge() as url,
        ec2_stand_in(Guests(lxd), GATEWAY) as ec2,
    ):
        grigri = lxd.grigri(tmp_path / "data", cache)
        ec2.introduce(grigri, tmp_path)
        wanted = (f"--bootstrap-base={BASE}", f"--to=zone={ZONES[-1]}", "--config=api-port=17443")
        assert "loopback" in grigri.refused("bootstrap", "standin", "--database=postgresql:///own")
        assert not ec2.calls
        grigri("bootstrap", "standin", "far", "--add-model=work", f"--database={url}", *wanted)
        grigri("deploy", write_shell_charm(tmp_path / "demo"), "--base", BASE)

        own = grigri.on("controller")
        own.wait()
        machine = own.status()["machines"]["0"]
        instance = machine["instance-id"]
        assert machine["controller-member-status"] == "has-vote"
        assert f"availability-zone={ZONES[-1]}" in machine["hardware"]
        assert {("tcp", 22, "0.0.0.0/0"), ("tcp", 17443, "0.0.0.0/0")} <= ec2.ingress(instance)

        key = ec2.guests.shell(instance, "cat /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
        user_data = yaml.safe_load(ec2.guests.shell(instance, "cloud-init query userdata"))
        assert key not in user_data["ssh_keys"]["ed25519_public"]
        assert (grigri.data / "launches/far/known_hosts").read_text().split()[2:] == [key]

        assert "adding machines: 1, 2" in grigri("enable-ha", "-n", "3")
        assert grigri("enable-ha", "-n", "3") == "maintaining machines: 0, 1, 2\n"
        machines = grigri.json("show-controller")["far"]["controller-machines"]
        nodes = [machines[name]["instance-id"] for name in "012"]
        assert nodes[0] == instance
        assert all(("tcp", 17443, "0.0.0.0/0") in ec2.ingress(each) for each in nodes)

        grigri.wait()
        assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
        own("audit", "--fix")
        assert len(ec2.instances()) == 4

        ec2.guests.stop(instance)
        left = {"0": "down, lost connection", "1": "ha-enabled", "2": "ha-enabled"}
        eventually(lambda: node_statuses(grigri) == left)
        assert grigri("exec", "--unit", "demo/0", "echo carried on").strip() == "carried on"

        grigri("destroy-controller", "far", "--destroy-all-models", "--no-prompt")
        ended = [call["InstanceId.1"] for call in ec2.calls if "Terminate" in call["Action"]]
        assert ended[0] not in nodes and set(nodes) < set(ended)
        assert (ec2.leftovers(), lxd.names()) == ([], [])
        assert not list(grigri.data.glob("launches/*"))
