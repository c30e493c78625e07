"""The GCE provider alone, over HTTP against the stand-in: launches, faults, firewalls and disks."""

import base64
import gzip
import json
import random
import socket
from dataclasses import replace

import pytest

from grigri.clouds.gce.account import token_url
from grigri.clouds.protocol import PassingFailure, PermanentFailure, VolumeSpec, ZoneFull
from grigri.domain.errors import Invalid
from grigri.domain.ports import IngressRule, PortRange
from tests.support.gce import discovery
from tests.support.gce.compute import QUOTA
from tests.support.gce.fixtures import (  # noqa: F401
    MODEL,
    SSH,
    cloud_fixture,
    machine,
    provider,
    service_fixture,
)
from tests.support.gce.oauth import key_file
from tests.support.gce.offerings import HOME, ZONES
from tests.support.gce.refusal import Refusal
from tests.support.gce.server import LOST, SILENT

THROTTLED = Refusal(403, "rateLimitExceeded", "Rate Limit Exceeded")
VOLUME = VolumeSpec(f"juju-{MODEL}-0", 20_000, "/unused", {"disk-type": "pd-ssd"})


def jsonfile(text):
    return {"auth-type": "jsonfile", "file": text}


def names(service, collection):
    return [each["name"] for each in service.compute.all(collection)]


def test_an_instance_is_labelled_and_described_and_has_no_service_account(service, cloud):
    spec = machine("root-disk=20G root-disk-source=pd-ssd", settings={"resource-tags": "team=web"})
    instance = cloud.launch(spec)

    made, (disk,) = service.compute.instance(instance.id), service.compute.all("disks")
    own = {"grigri-controller": "ours", "grigri-model": MODEL, "grigri-machine": "0"}
    assert made["labels"] == disk["labels"] == own | {"grigri-token": spec.token, "team": "web"}
    assert "serviceAccounts" not in made and "advancedMachineFeatures" not in made
    assert disk["type"].endswith("/pd-ssd")
    assert [address[:3] for address in instance.addresses] == ["203", "10."]
    sizes = {"arch": "amd64", "cores": "2", "mem": "1024M", "root-disk": "20480M"}
    assert instance.hardware == sizes | {"availability-zone": ZONES[0]}


def test_a_private_instance_joins_its_models_network(service, cloud):
    instance = cloud.launch(machine("allocate-public-ip=false", settings={"vpc-id": "custom"}))
    (interface,) = service.compute.instance(instance.id)["networkInterfaces"]
    assert interface["subnetwork"].endswith("/machines")
    assert instance.addresses == (interface["networkIP"],)
    assert {rule["network"] for rule in service.compute.all("firewalls")} == {interface["network"]}


def test_user_data_is_packed_and_refused_past_the_limit(service, cloud):
    noise = base64.b64encode(random.Random(1).randbytes(200_000)).decode()
    with pytest.raises(PermanentFailure, match="262144; shorten the model's cloudinit-userdata"):
        cloud.launch(machine(user_data=noise))
    assert service.compute.leftovers() == []

    long = "# é\n" * 100_000
    sent = service.compute.user_data(cloud.launch(machine(user_data=long)).id)
    assert gzip.decompress(sent).decode() == long


def test_a_quota_error_is_permanent_and_not_replayed_once_it_is_fixed(service, cloud):
    spec, service.compute.switches.out_of_quota = machine(), True
    with pytest.raises(PermanentFailure) as raised:
        cloud.launch(spec)
    assert (raised.type, str(raised.value)) == (PermanentFailure, f"QUOTA_EXCEEDED: {QUOTA}")
    assert cloud.instances() == []

    service.compute.switches.out_of_quota = False
    assert cloud.launch(spec).state == "running"


def test_a_launch_that_was_cut_short_still_learns_how_its_operation_ends(service, cloud):
    spec, service.compute.switches.exhausted_zones = machine(ingress=()), {ZONES[0]}
    service.faults["zoneOperations.wait"] = [THROTTLED] * 3
    with pytest.raises(PassingFailure, match="403: Rate Limit Exceeded"):
        cloud.launch(spec)

    restarted = provider(service)
    assert [each.state for each in restarted.find(spec.token)] == ["incomplete"]
    with pytest.raises(ZoneFull, match="does not have enough resources"):
        restarted.launch(spec)


@pytest.mark.parametrize("fault", [LOST, THROTTLED, Refusal(503, "backendError", "Try again")])
@pytest.mark.slow
def test_one_fault_in_each_call_of_a_launch_leaves_one_instance(service, cloud, fault):
    for method in ("firewalls.insert", "instances.insert", "zoneOperations.wait", "instances.get"):
        service.faults[method] = [fault]
    assert [cloud.launch(machine()).id] == names(service, "instances")
    assert not any(service.faults.values())


@pytest.mark.slow
def test_silence_is_transient_and_leaves_one_instance(service, cloud, monkeypatch):
    spec = machine()
    service.faults["instances.insert"] = [SILENT] * 3
    with monkeypatch.context() as patch:
        patch.setattr("grigri.clouds.gce.api.REPLY_SECONDS", 0.2)
        with pytest.raises(PassingFailure, match="timed out"):
            cloud.launch(spec)
    service.faults.clear()
    assert [cloud.launch(spec).id] == names(service, "instances")


def test_an_operation_that_never_ends_is_transient(service, cloud, monkeypatch):
    service.compute.switches.stalled = True
    monkeypatch.setattr("grigri.clouds.gce.api.OPERATION_SECONDS", 0.05)
    with pytest.raises(PassingFailure, match="has not finished the operation"):
        cloud.launch(machine())


def test_a_missing_permission_is_permanent(service, cloud):
    words = "Required 'compute.instances.create' permission"
    service.faults["instances.insert"] = [Refusal(403, "forbidden", words)]
    with pytest.raises(PermanentFailure, match=words):
        cloud.launch(machine())


def test_a_listing_that_lags_neither_loses_nor_doubles_nor_leaks_an_instance(service, cloud):
    spec, service.compute.switches.lagging = machine(), True
    instance = cloud.launch(spec)
    assert cloud.find(spec.token) == cloud.instances() == [instance]
    assert provider(service).launch(spec) == instance

    provider(service).release(instance.id)
    assert cloud.instances() == names(service, "instances") == []


@pytest.mark.slow
def test_instances_come_from_every_page_and_never_from_part_of_the_region(service, cloud):
    made = [cloud.launch(machine(zone=ZONES[n % 3], ingress=())).id for n in range(9)]
    service.compute.destroy(service.compute.instance(made.pop()))
    service.compute.instance(made[0])["status"] = "TERMINATED"
    service.compute.switches.unreachable_zones = {"europe-west1-b"}
    provider(service, region="europe-west1").launch(machine(zone="europe-west1-b"))
    expected = dict.fromkeys(made, "running") | {made[0]: "stopped"}
    for each in (cloud, provider(service)):
        assert {it.id: it.state for it in each.instances()} == expected

    service.compute.switches.unreachable_zones = {ZONES[1]}
    with pytest.raises(PassingFailure, match=f"cannot reach zones/{ZONES[1]}"):
        cloud.instances()


def test_ingress_follows_its_rules_and_unchanged_rules_are_left_alone(service, cloud):
    spec, other = machine(), cloud.launch(machine())
    instance = cloud.launch(spec)
    web, icmp = PortRange("udp", 80, 90), PortRange("icmp", -1, -1)
    rules = [SSH, *(IngressRule(it, at) for it in (web, icmp) for at in ("10.0.0.0/8", "::/0"))]

    cloud.set_ingress(spec.token, rules)
    opened = {"22/tcp 0.0.0.0/0", "80-90/udp 10.0.0.0/8", "icmp 10.0.0.0/8"}
    assert service.compute.openings(instance.id) == opened
    assert service.compute.openings(other.id) == {"22/tcp 0.0.0.0/0"}
    service.calls.clear()
    cloud.set_ingress(spec.token, rules[::-1])
    assert set(service.calls) == {"firewalls.list"}

    cloud.set_ingress(spec.token, [])
    assert service.compute.openings(instance.id) == set()
    cloud.set_ingress(spec.token, [SSH])
    assert service.compute.openings(instance.id) == {"22/tcp 0.0.0.0/0"}


def test_a_models_shared_rule_goes_with_its_last_machine(service, cloud):
    first, last = cloud.launch(machine()), cloud.launch(machine(ingress=()))
    (shared,) = [rule for rule in service.compute.all("firewalls") if "sourceTags" in rule]
    assert shared["sourceTags"] == shared["targetTags"] == [f"grigri-model-{MODEL}"]
    cloud.tidy([first.token])
    assert len(names(service, "firewalls")) == 2

    cloud.release(first.id, first.token)
    cloud.tidy([first.token])
    assert names(service, "firewalls") == [shared["name"]]
    cloud.release(last.id)
    cloud.tidy([first.token, last.token])
    assert service.compute.leftovers() == []


def test_nothing_that_is_anothers_is_touched(service, cloud):
    theirs = provider(service, "ours-too").launch(machine())
    provider(service, "ours-too").volumes().attach(VOLUME, theirs.id)
    service.compute.put(f"{HOME}/global/firewalls/grigri-by-hand", {"targetTags": []})
    service.compute.put(f"{HOME}/zones/{ZONES[0]}/instances/by-hand", {"disks": []})
    before = service.compute.leftovers()

    ours = cloud.launch(machine())
    cloud.release(ours.id, theirs.token)
    assert cloud.instances() == [ours]
    with pytest.raises(PermanentFailure, match="is not this controller's"):
        cloud.volumes().attach(VOLUME, ours.id)
    cloud.volumes().destroy(VOLUME.name)
    cloud.release("by-hand")
    cloud.tidy([theirs.token])
    cloud.clear()
    assert service.compute.leftovers() == before


def test_a_disk_outlives_its_instance_and_stays_in_its_zone(service, cloud):
    first, near, far = (cloud.launch(machine(zone=ZONES[n])) for n in (1, 1, 2))
    volumes = cloud.volumes()
    for _ in range(2):
        assert volumes.attach(VOLUME, first.id) == f"/dev/disk/by-id/google-{VOLUME.name}"
    disk = service.compute.look_up(f"zones/{ZONES[1]}/disks/{VOLUME.name}")
    assert (disk["sizeGb"], disk["type"].rpartition("/")[2]) == ("20", "pd-ssd")
    with pytest.raises(PassingFailure, match="already being used"):
        volumes.destroy(VOLUME.name)

    cloud.release(first.id)
    volumes.detach(VOLUME.name, first.id)
    with pytest.raises(PermanentFailure, match=f"added with zone={ZONES[1]}"):
        volumes.attach(VOLUME, far.id)
    volumes.attach(VOLUME, near.id)
    for _ in range(2):
        volumes.detach(VOLUME.name, near.id)
        volumes.destroy(VOLUME.name)
    assert names(service, "disks") == [near.id, far.id]


def test_clearing_spares_only_a_disowned_disk(service, cloud):
    instance, volumes = cloud.launch(machine()), cloud.volumes()
    for name in ("kept", "spent"):
        volumes.attach(VolumeSpec(name, 1, "/unused"), instance.id)
    for attributes in ({"disk-type": "floppy"}, {"floppy": "yes"}):
        with pytest.raises(Invalid, match='"floppy"'):
            volumes.attach(replace(VOLUME, attributes=attributes), instance.id)
    volumes.disown("kept")
    assert volumes.names() == ["spent"]
    cloud.clear()
    assert service.compute.leftovers() == ["kept"]


@pytest.mark.parametrize(
    "credential",
    [
        jsonfile("\ufeff" + json.dumps(key_file(), indent=2).replace("\n", "\r\n")),
        {"auth-type": "oauth2"} | {k.replace("_", "-"): v for k, v in key_file().items()},
    ],
    ids=["jsonfile-from-windows", "oauth2"],
)
def test_a_credential_signs_in_at_the_endpoint_alone(service, credential, monkeypatch):
    asked, resolve = set(), socket.getaddrinfo

    def watch(host, port, *rest):
        asked.add((host, port))
        return resolve(*service.server_address, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", watch)
    cloud = provider(service, credential=credential)
    assert not asked
    cloud.open()
    service.tokens.clear()  # It has been revoked.
    assert cloud.instances() == []
    assert asked == {service.server_address}


def test_googles_own_endpoints_use_googles_token_endpoint():
    assert token_url("https://www.googleapis.com") == "https://oauth2.googleapis.com/token"


def test_a_key_that_google_does_not_know_is_refused_in_its_words(service):
    with pytest.raises(PermanentFailure, match="invalid_grant: Invalid JWT Signature"):
        provider(service, credential=jsonfile(json.dumps(key_file("another")))).open()


@pytest.mark.parametrize(
    ("credential", "words"),
    [
        ({}, "needs a credential"),
        ({"auth-type": "userpass"}, "use jsonfile or oauth2"),
        ({"auth-type": "oauth2", "project-id": "p"}, "has no client-email"),
        (jsonfile("SECRET"), "is not JSON"),
        (jsonfile("[" * 60_000), "is not JSON"),
        (jsonfile(" " * 70_000), "over 64 KiB"),
        (jsonfile('{"type": "authorized_user"}'), "not a service account's"),
        (jsonfile(json.dumps(key_file() | {"private_key": "SECRET"})), "is not PEM"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_credential_is_refused_without_being_shown(service, credential, words):
    with pytest.raises(Invalid, match=words) as raised:
        provider(service, credential=credential)
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize(
    ("tail", "body", "words"),
    [
        ("instancez", {"name": "a"}, "no method"),
        ("instances?token=1", {"name": "a"}, "no query parameter token"),
        ("instances", {}, "name is required"),
        ("instances", {"name": "A"}, "does not match"),
        ("instances", {"name": "a", "label": {}}, "no field label"),
        ("instances", {"name": "a", "status": "RUNNING"}, "output only"),
        ("instances", {"name": "a", "disks": [{"diskSizeGb": 1}]}, "not of type string"),
        ("instances", {"name": "a", "disks": [{"mode": "RW"}]}, "cannot be RW"),
    ],
)
def test_the_stand_in_holds_requests_to_the_discovery_document(tail, body, words):
    with pytest.raises(discovery.Breach, match=words):
        discovery.read_request("POST", f"/compute/v1/{HOME}/zones/z/{tail}", json.dumps(body))


def test_a_deleted_instance_is_forgotten_once_listings_cannot_lag(service, cloud):
    cloud.release(cloud.launch(machine()).id)
    assert cloud.instances() == [] and len(cloud._deleted) == 1
    cloud._deleted.lag_seconds = 0
    assert cloud.instances() == [] and not cloud._deleted and not cloud._launched
