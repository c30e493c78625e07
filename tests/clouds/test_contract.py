"""What `clouds.protocol` promises, checked on every provider against its server or stand-in.

A provider joins with one generator in `GROUNDS`, which yields a `Ground`.
"""

import contextlib
import functools
import gzip
import importlib
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pytest

from grigri.client.ssh.login import Host
from grigri.client.ssh.manual_hosts import inspect_host
from grigri.clouds.factory import make_cloud
from grigri.clouds.protocol import CloudContext, Firewalled, LaunchSpec, Stoppable, Tidied, Zoned
from grigri.controller.workers.instance_poller import instance_status
from grigri.controller.workers.releasing import release_and_wait
from grigri.domain.bases import parse_base
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.constraints import ARCHITECTURES, Constraints, parse_constraints
from grigri.domain.errors import GrigriError
from grigri.domain.ports import IngressRule, PortRange
from grigri.hosting.manual_hosts import authorize_for_a_day
from tests.support.ground import Ground
from tests.support.local_machines import STOPS_WITH_A_NOTE, enter
from tests.support.lxd import lxd_server
from tests.support.lxd_image import IDLE_BASE
from tests.support.sandboxes import require_sandboxes
from tests.support.ssh_host import new_key, ssh_host
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

MODEL = str(uuid.uuid4())
SYSTEM_STATE = "systemctl is-active basic.target >/dev/null 2>&1 && echo running; true"


def local(_folder):
    require_sandboxes()
    yield Ground(
        CloudSpec("local", "local"),
        lambda *where: enter(*where).stdout,
        power_off=lambda *where: enter(*where, "poweroff --force"),
    )


def lxd(_folder, *, tls=False):
    with lxd_server() as server, server.network(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("LXD_DIR", str(server.folder / "not-here" if tls else server.folder))
        server.add_idle_image()
        yield Ground(
            server.serve_tls() if tls else CloudSpec("localhost", "lxd"),
            lambda _, instance, script: server.shell(instance.id, script),
            power_off=lambda _, instance: server.lxc("stop", "--force", instance.id),
            held=server.names,
            quick_base=parse_base(IDLE_BASE),
        )


def manual(folder):
    with ssh_host(folder) as host, host.as_user():
        login = Host(host.destination)
        public = " ".join(new_key(folder / "key").split()[:2])
        credential = {"public-key": public, "private-key": (folder / "key").read_text()}
        yield Ground(
            CloudSpec("host", "manual", config=asdict(inspect_host(login)), credential=credential),
            lambda _, __, script: host.shell(script),
            admit=lambda: login.run(authorize_for_a_day(public)),
            has_directives=False,
            room=1,
        )


def stand_in(name, **how):
    return lambda folder: importlib.import_module(f"tests.support.{name}").ground(folder, **how)


GROUNDS = {
    **{name: stand_in(name) for name in ("cloudsigma", "ec2", "gce", "maas")},
    "maas-that-fails-releases": stand_in("maas", faults=["power-off", "timeout"]),
    "maas-that-erases": stand_in("maas", erases_disks=True, faults=["erasure"]),
    "local": local,
    "lxd": lxd,
    "lxd-by-tls": functools.partial(lxd, tls=True),
    "manual": manual,
}


@pytest.fixture(scope="module", params=GROUNDS)
def ground(request, tmp_path_factory):
    yield from GROUNDS[request.param](tmp_path_factory.mktemp("ground"))


@pytest.fixture
def provider_of(ground, tmp_path):
    """Makes a controller's provider anew, as a restart does. All are cleared afterwards."""
    ground.admit()
    with contextlib.ExitStack() as stack:

        def make(controller):
            home = tmp_path / "controllers" / controller
            identity = str(uuid.uuid5(uuid.NAMESPACE_URL, str(home)))
            context = CloudContext(identity, home / "cloud", home / "socket" / "agents.sock")
            cloud = make_cloud(ground.spec, context)
            cloud.open()
            stack.callback(cloud.clear)
            stack.callback(ground.admit)
            return cloud

        yield make


@pytest.fixture
def cloud(provider_of):
    return provider_of("ours")


def machine(cloud, base, number=0, script="true"):
    token, real = str(uuid.uuid4()), cloud.runtime(base).base
    user_data = "#cloud-config\n" + json.dumps({"runcmd": [script]})
    name = f"juju-{token[:6]}-{number}"
    spec = LaunchSpec(token, MODEL, str(number), name, real, Constraints(), script, user_data)
    zones = cloud.zones(MachineWish(real, Constraints())) if isinstance(cloud, Zoned) else ()
    return replace(spec, zone=next(iter(zones), ""))


def release(cloud, instance):
    release_and_wait(cloud, instance, 60)


def identities(instances):
    return sorted((each.id, each.token) for each in instances)


def test_an_instance_runs_its_boot_script_as_root_and_is_described(ground, cloud):
    mark = f"/var/tmp/{uuid.uuid4()}"
    spec = machine(cloud, None, script=f"id -u >> {mark}")
    instance = cloud.launch(spec)
    if ground.shell is None:
        sent = ground.user_data(instance)
        assert (
            gzip.decompress(sent) if sent[:2] == b"\x1f\x8b" else sent
        ).decode() == spec.user_data
        (seen,) = eventually(lambda: [i for i in cloud.find(spec.token) if i.state == "running"])
        assert seen.id == instance.id and seen.addresses
        assert seen.hardware["arch"] == cloud.runtime(None).arch
        return

    booted = eventually(lambda: ground.shell(cloud, instance, f"cat {mark} 2>/dev/null || true"))
    assert booted.split() == ["0"]
    (seen,) = cloud.find(spec.token)
    assert (seen.id, seen.state) == (instance.id, "running")
    assert seen.addresses[0] in ground.shell(cloud, instance, "hostname -I").split()
    assert seen.hardware["arch"] == cloud.runtime(None).arch
    release = ground.shell(cloud, instance, '. /etc/os-release; echo "$ID@$VERSION_ID"')
    assert release.strip() == str(spec.base)


def test_an_instance_is_found_by_its_token_after_a_restart_until_it_is_released(
    ground, cloud, provider_of
):
    spec = machine(cloud, ground.quick_base)
    assert cloud.find(spec.token) == cloud.instances() == []
    instance = cloud.launch(spec)

    restarted = provider_of("ours")
    assert identities(restarted.find(spec.token)) == [(instance.id, spec.token)]
    assert identities(restarted.instances()) == [(instance.id, spec.token)]
    assert restarted.find(str(uuid.uuid4())) == []

    release(restarted, instance)
    assert restarted.find(spec.token) == restarted.instances() == []
    restarted.release(instance.id)

    again = replace(spec, token=str(uuid.uuid4()))
    cloud.launch(again)
    assert [each.token for each in cloud.instances()] == [again.token]


def test_launches_with_one_token_make_one_instance_if_the_provider_says_so(ground, cloud):
    spec = machine(cloud, ground.quick_base)
    with ThreadPoolExecutor(2) as pool:
        launched = [*pool.map(cloud.launch, [spec, spec]), cloud.launch(spec)]

    assert {each.id for each in cloud.find(spec.token)} == {each.id for each in launched}
    assert len(cloud.instances()) == 1 or not cloud.idempotent


def test_another_controller_neither_sees_nor_releases_an_instance(ground, cloud, provider_of):
    instance = cloud.launch(machine(cloud, ground.quick_base))
    other = provider_of("theirs")

    assert other.instances() == other.find(instance.token) == []
    other.release(instance.id)
    other.clear()
    ground.admit()
    running = [(instance.id, "running")]
    assert eventually(lambda: [(each.id, each.state) for each in cloud.instances()] == running)


def test_a_release_spares_the_others_and_clearing_spares_none(ground, cloud):
    launched = [cloud.launch(machine(cloud, ground.quick_base, n)) for n in range(ground.room)]
    for spare in launched[1:]:
        cloud.release(spare.id)
        eventually(lambda spare=spare: cloud.release(spare.id) or not cloud.find(spare.token))
    assert identities(cloud.instances()) == identities(launched[:1])

    cloud.clear()
    ground.admit()
    assert cloud.instances() == []
    assert ground.held is None or not ground.held()


def test_a_release_under_another_token_spares_the_instance(ground, cloud):
    instance = cloud.launch(machine(cloud, ground.quick_base))
    cloud.release(instance.id, str(uuid.uuid4()))
    (spared,) = cloud.find(instance.token)
    assert spared.state in ("starting", "running")

    release(cloud, instance)
    assert cloud.instances() == []


def test_ingress_and_tidying_concern_one_launch_and_leave_nothing(ground, cloud):
    launched = [cloud.launch(machine(cloud, ground.quick_base, n)) for n in range(ground.room)]
    assert isinstance(cloud, Firewalled) == (ground.open_ports is not None)
    if isinstance(cloud, Firewalled):
        for ports in ({80, 443}, {443}, set(), {22}):
            rules = [IngressRule(PortRange("tcp", port, port), "0.0.0.0/0") for port in ports]
            cloud.set_ingress(launched[0].token, rules)
            assert [ground.open_ports(each) for each in launched] == [ports, set()]

    retired = []

    def tidied():
        if isinstance(cloud, Tidied):
            cloud.tidy(retired)
        return ground.held() if ground.held else cloud.instances()

    while launched:
        tidied()
        assert identities(cloud.instances()) == identities(launched)
        if isinstance(cloud, Firewalled):
            assert ground.open_ports(launched[0]) == {22}
        retired.append(launched[-1].token)
        release(cloud, launched.pop())
    eventually(lambda: cloud.instances() == [] and not tidied())


def test_an_instance_that_is_off_is_called_powered_off_and_can_be_released(ground, cloud):
    if ground.power_off is None:
        pytest.skip("no power switch here")
    instance = cloud.launch(machine(cloud, ground.quick_base))
    eventually(lambda: [each.state for each in cloud.instances()] == ["running"])
    ground.power_off(cloud, instance)

    (off,) = eventually(lambda: [each for each in cloud.instances() if each.state == "stopped"])
    assert instance_status(off)[1].startswith("powered off")
    release(cloud, off)
    assert cloud.instances() == []


def switch(cloud, instance, state, **how):
    """As the power job does: the call is repeated until the listing agrees."""
    call = cloud.stop_instance if state == "stopped" else cloud.start_instance

    def switched():
        call(instance.id, instance.token, **how)
        return [each for each in cloud.instances() if each.state == state]

    (seen,) = eventually(switched)
    assert switched() and (seen.id, seen.token) == (instance.id, instance.token)
    return seen


def test_an_instance_stays_stopped_until_its_own_controller_starts_it(ground, cloud, provider_of):
    assert isinstance(cloud, Stoppable) == (ground.power_off is not None)
    if ground.power_off is None:
        return
    assert cloud.can_stop
    instance, other = cloud.launch(machine(cloud, None)), provider_of("theirs")
    eventually(lambda: [each.state for each in cloud.instances()] == ["running"])
    other.stop_instance(instance.id, instance.token, force=True)
    cloud.stop_instance(instance.id, str(uuid.uuid4()), force=True)
    if not cloud.signals_shutdown:
        cloud.stop_instance(instance.id, instance.token)
    assert [each.state for each in cloud.instances()] == ["running"]

    if ground.shell:
        eventually(lambda: "running" in ground.shell(cloud, instance, SYSTEM_STATE))
        ground.shell(cloud, instance, STOPS_WITH_A_NOTE)
    if not cloud.signals_shutdown:
        ground.shut_down(instance)
    switch(cloud, instance, "stopped")
    restarted = provider_of("ours")
    other.start_instance(instance.id, instance.token)
    restarted.start_instance(instance.id, str(uuid.uuid4()))
    assert [each.state for each in restarted.instances()] == ["stopped"]

    switch(restarted, instance, "running")
    eventually(lambda: restarted.instances()[0].addresses)
    if ground.shell:
        assert ground.shell(cloud, instance, "ls /var/lib/stopped-cleanly").strip()
    switch(restarted, instance, "stopped", force=True)
    release(restarted, instance)
    restarted.stop_instance(instance.id, instance.token)
    restarted.start_instance(instance.id, instance.token)
    assert restarted.instances() == []


def test_wishes_are_checked_without_making_anything(ground, cloud):
    runtime = cloud.runtime(None)
    assert cloud.runtime(runtime.base) == runtime
    plain = MachineWish(runtime.base, Constraints())
    foreign = next(arch for arch in reversed(ARCHITECTURES) if arch != runtime.arch)

    warned = cloud.check(replace(plain, constraints=parse_constraints("cpu-power=100")))
    assert any("cpu-power" in warning for warning in set(warned) - set(cloud.check(plain)))
    with pytest.raises(GrigriError, match=foreign):
        cloud.check(replace(plain, constraints=parse_constraints(f"arch={foreign}")))
    if ground.has_directives:
        with pytest.raises(GrigriError, match=ground.bogus_directive):
            cloud.check(replace(plain, directive="bogus"))
    assert cloud.instances() == []


def test_machines_are_not_sent_to_their_own_loopback(cloud):
    addresses = cloud.controller_addresses(["192.0.2.1:17070", "127.0.0.1:17070"])
    assert addresses and not any(address.startswith("127.") for address in addresses)
