"""The manual provider, with no controller, against a real sshd."""

import uuid
from dataclasses import asdict, replace

import pytest

from grigri.client.ssh.login import Host
from grigri.client.ssh.manual_hosts import inspect_host
from grigri.clouds.manual.cloud import ManualCloud
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Unsupported
from grigri.hosting.manual_hosts import authorize_for_a_day
from grigri.wire.manual_hosts import CLIENTS_LAUNCH, REVOKING, HostFacts
from tests.support.local_machines import context_in, launch_spec
from tests.support.ssh_host import new_key, ssh_host
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with ssh_host(tmp_path_factory.mktemp("manual")) as host, host.as_user():
        yield host


@pytest.fixture(scope="module")
def facts(host):
    return inspect_host(Host(host.destination))


@pytest.fixture
def new_cloud(host, facts, tmp_path):
    """Makes the host's cloud as another controller each time."""
    made = []

    def make():
        key = tmp_path / str(uuid.uuid4())
        credential = {"public-key": new_key(key, ""), "private-key": key.read_text()}
        Host(host.destination).run(authorize_for_a_day(credential["public-key"]))
        spec = CloudSpec("host", "manual", config=asdict(facts), credential=credential)
        made.append(ManualCloud(spec, context_in(tmp_path)))
        return made[-1]

    yield make
    for cloud in made:
        cloud.clear()


def wish(constraints="", keys=()):
    return MachineWish(DEFAULT_BASE, parse_constraints(constraints), userdata_keys=keys)


def test_a_repeated_launch_boots_once_and_is_found_by_its_token(host, new_cloud):
    cloud, spec = new_cloud(), launch_spec("m", 'echo "it\'s $((1 + 1))" >> /root/boots')
    instance = cloud.launch(spec)
    assert cloud.launch(spec) == instance
    assert (cloud.find(spec.token), cloud.find("other")) == ([instance], [])
    eventually(lambda: not host.shell("find /var/lib/juju -name boot"))
    assert host.shell("cat /root/boots") == "it's 2"


def test_a_late_release_spares_the_next_launch(new_cloud):
    cloud = new_cloud()
    first = cloud.launch(launch_spec("m", "true"))
    cloud.release(first.id)
    second = cloud.launch(launch_spec("m", "true"))
    cloud.release(first.id)
    assert cloud.instances() == [second]


def test_another_controllers_host_is_neither_seen_nor_taken_nor_cleaned(new_cloud):
    owner = new_cloud()
    instance = owner.launch(launch_spec("m", "true"))
    other = new_cloud()
    with pytest.raises(PermanentFailure, match="a machine already"):
        other.launch(launch_spec("m", "true"))
    other.release(instance.id)
    assert (other.instances(), owner.instances()) == ([], [instance])


def test_only_a_repeated_revocation_takes_a_refused_login_for_success(host, new_cloud, tmp_path):
    spec = new_cloud()._spec
    marked = replace(spec, credential=spec.credential | {REVOKING: "true"})
    first, repeat = (ManualCloud(each, context_in(tmp_path)) for each in (spec, marked))
    repeat.clear()
    assert spec.credential["public-key"] not in host.shell("cat ~keeper/.ssh/authorized_keys")
    repeat.release("manual:host:01234567")
    repeat.clear()
    assert repeat.instances() == []
    with pytest.raises(PermanentFailure, match="Permission denied"):
        first.clear()
    Host(host.destination).run(authorize_for_a_day(spec.credential["public-key"]))  # for teardown


def test_what_a_host_cannot_honour_is_warned_of_or_refused(new_cloud):
    cloud = new_cloud()
    constraints, userdata = cloud.check(wish("mem=4G", ("postruncmd", "write_files", "ntp")))
    assert constraints.endswith(": mem") and userdata.endswith(": ntp")
    with pytest.raises(Unsupported, match="not s390x"):
        cloud.check(wish("arch=s390x"))


def test_a_cloud_with_no_host_has_no_instances_and_refuses_with_the_cure(tmp_path):
    cloud = ManualCloud(CloudSpec("manual", "manual", endpoint="me@host"), context_in(tmp_path))
    cloud.open()
    cloud.clear()
    assert cloud.instances() == []
    assert cloud.runtime(None).base == DEFAULT_BASE  # A subordinate is deployed with no host.
    with pytest.raises(Unsupported, match="add-machine ssh:user@host"):
        cloud.check(wish())


def test_a_host_that_its_client_sets_up_has_its_own_runtime(tmp_path):
    facts = HostFacts("ubuntu", "host", 22, (), "ubuntu@22.04", "3.10", {"arch": "arm64"})
    spec = CloudSpec("ssh:host", "manual", config=asdict(facts), credential={CLIENTS_LAUNCH: ""})
    runtime = ManualCloud(spec, context_in(tmp_path)).runtime(DEFAULT_BASE)
    assert (str(runtime.base), runtime.arch) == ("ubuntu@22.04", "arm64")
