"""The MAAS provider alone, against the stand-in."""

import uuid
from dataclasses import replace

import pytest

from grigri.clouds.maas.cloud import MaasCloud
from grigri.clouds.protocol import (
    CloudContext,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
    ZoneFull,
)
from grigri.domain.bases import DEFAULT_BASE, parse_base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError
from tests.support.maas import ADMIN_KEY, KEY, hang_up, maas_stand_in, refuse


@pytest.fixture
def maas():
    with maas_stand_in() as maas:
        yield maas


@pytest.fixture
def cloud(maas, tmp_path):
    return provider(maas.spec, tmp_path)


def provider(spec, folder):
    return MaasCloud(spec, CloudContext("ours", folder, folder / "socket"))


def machine(constraints="", directive=None, base=DEFAULT_BASE, **more):
    token, wanted = str(uuid.uuid4()), parse_constraints(constraints)
    user_data = "#cloud-config\n# é\n"
    return LaunchSpec(token, "model", "0", "juju-0", base, wanted, "", user_data, directive, **more)


def wish(constraints="", directive=None, base=DEFAULT_BASE):
    return MachineWish(base, parse_constraints(constraints), directive)


def test_a_node_is_marked_deployed_and_described(maas, cloud):
    spec = machine(zone="west", settings={"resource-tags": "team/name=ops"})
    instance = cloud.launch(spec)

    node = maas.node(instance.id)
    assert (node.agent_name, node.series) == (f"grigri:ours:{spec.token}", "ubuntu/noble")
    assert node.user_data.decode() == spec.user_data
    assert node.annotations == {
        "grigri-controller": "ours",
        "grigri-model": "model",
        "grigri-machine": "0",
        "grigri-token": spec.token,
        "team_name": "ops",
    }
    hardware = {"arch": "amd64", "cores": "4", "mem": "8192M", "availability-zone": "west"}
    assert (instance.hardware, instance.addresses) == (hardware, (node.address,))
    seen = [instance, *(cloud.find(spec.token)[0] for _ in range(3))]
    assert [(each.state, each.message) for each in seen] == [
        ("starting", "Deploying on node-1"),
        ("starting", "Deploying on node-1: Performing PXE boot"),
        ("starting", "Deploying on node-1: Configuring OS"),
        ("running", "Deployed on node-1"),
    ]
    node.power = "off"
    assert [each.state for each in cloud.instances()] == ["stopped"]


@pytest.mark.parametrize(
    ("constraints", "directive", "trait"),
    [
        ("", "node-7", {}),
        ("", "Node-7.MAAS", {}),
        ("", "system-id=x7k7ab", {}),
        ("", "zone=north", {"zone": "north"}),
        ("zones=north", None, {"zone": "north"}),
        (r"zones=Hall\ A", None, {"zone": "Hall A"}),
        ("spaces=public-api", None, {"spaces": ("Public API",)}),
        ("spaces=^main,^public-api", None, {"spaces": ("storage",)}),
        ("cores=8", None, {"cores": 8}),
        ("mem=16G", None, {"memory": 16384}),
        ("root-disk=100G", None, {"disk_gb": 108}),
        ("arch=arm64", None, {"architecture": "arm64/generic"}),
        ("", "node-7", {"architecture": "arm64/generic"}),
        ("tags=gpu,ssd", None, {"tags": ("gpu", "ssd")}),
        ("tags=^ssd", None, {"tags": ()}),
        ("spaces=main,storage", None, {"spaces": ("main", "storage")}),
        ("spaces=^main,^empty", None, {"spaces": ("storage",)}),
    ],
)
def test_placement_and_constraints_choose_the_node(maas, cloud, constraints, directive, trait):
    maas.zones += ["north", "Hall A"]
    maas.spaces["Public API"] = ["10.22.0.0/24"]
    maas.images.append(("ubuntu/noble", "arm64/generic"))
    for node in maas.nodes:
        node.tags = ("ssd",)
    vars(maas.node("node-7")).update(trait)

    cloud.launch(machine(constraints, directive))
    assert maas.taken() == ["node-7"]


@pytest.mark.parametrize(
    ("wished", "words"),
    [
        (wish(directive="node-1.elsewhere"), 'no node "node-1.elsewhere"'),
        (wish(directive="system-id=node-1"), 'no node "system-id=node-1"'),
        (wish(directive="subnet=a"), 'no placement "subnet=a"'),
        (wish(directive="zone=north"), 'no zone "north"; it has east, west'),
        (wish("zones=east", "zone=west"), "outside zones=east"),
        (wish("zones=east", "node-1"), "outside zones=east"),
        (wish("arch=arm64", "node-1"), "node-1.maas is amd64, not arm64"),
        (wish("arch=arm64"), "no arm64 image of ubuntu@24.04; sync it"),
        (wish("tags=fast"), 'no tag "fast"; it has gpu, ssd'),
        (wish("tags=gpu,^gpu"), 'both ask for and rule out "gpu"'),
        (wish("spaces=^dmz"), 'no space "dmz"'),
        (wish("image-id=mine"), 'no amd64 image "mine"; it has custom/debian12, ubuntu/jammy'),
        (wish(base=parse_base("debian@13")), "upload one to MAAS as custom/debian13"),
    ],
)
def test_what_can_never_be_met_is_refused(cloud, wished, words):
    with pytest.raises(GrigriError, match=words):
        cloud.check(wished)


def test_a_host_name_in_two_domains_needs_its_domain(maas, cloud):
    vars(maas.node("node-2")).update(hostname="node-1", domain="lab")
    with pytest.raises(GrigriError, match=r"use one of node-1\.maas, node-1\.lab"):
        cloud.check(wish(directive="node-1"))
    assert cloud.launch(machine(directive="node-1.lab")).id == "x2k7ab"


def test_uploaded_images_serve_other_bases_and_image_id(maas, cloud):
    maas.images.append(("hardened", "amd64/generic"))
    specs = machine(base=parse_base("debian@12")), machine("image-id=hardened")
    deployed = [maas.node(cloud.launch(spec).id).series for spec in specs]
    assert deployed == ["custom/debian12", "custom/hardened"]


def test_a_zone_without_a_fitting_node_is_full(cloud):
    with pytest.raises(ZoneFull) as raised:
        cloud.launch(machine("cores=64", zone="east"))
    words = "No available machine matches constraints: arch=amd64 cpu_count=64 zone=east"
    assert str(raised.value) == words


@pytest.mark.parametrize("step", ["allocate", "set_workload_annotations"])
def test_a_launch_cut_short_is_incomplete_until_the_next_finishes_it(maas, cloud, tmp_path, step):
    spec, maas.after[step] = machine(), hang_up
    with pytest.raises(PassingFailure, match="did not answer"):
        cloud.launch(spec)
    maas.after.clear()

    restarted = provider(maas.spec, tmp_path / "elsewhere")
    (listed,) = restarted.instances()
    assert (listed.token, listed.state) == (spec.token, "incomplete")
    assert restarted.find(spec.token) == [listed]
    assert restarted.launch(spec).id == listed.id
    assert maas.node(listed.id).user_data and maas.most_taken == 1


def test_a_deployment_that_lands_after_its_release_is_still_ours(maas, cloud):
    spec, late = machine(), []
    maas.before["deploy"] = lambda perform: (late.append(perform), hang_up(perform))
    with pytest.raises(PassingFailure):
        cloud.launch(spec)
    cloud.clear()
    assert cloud.instances() == []

    late[0]()
    assert [each.token for each in cloud.instances()] == [spec.token]


def test_a_release_spares_a_node_that_has_passed_to_another_launch(maas, cloud):
    first = cloud.launch(machine(directive="node-3"))
    cloud.release(first.id, first.token)
    second = cloud.launch(machine(directive="node-3"))

    cloud.release(first.id, first.token)
    assert [(each.id, each.token) for each in cloud.instances()] == [(first.id, second.token)]


@pytest.mark.parametrize("user", ["grigri", "other"])
def test_a_node_that_was_ours_and_is_now_taken_by_hand_is_left_alone(maas, cloud, user):
    instance = cloud.launch(machine())
    cloud.release(instance.id)
    maas.node(instance.id).advance()
    maas.node(instance.id).acquire(user)

    assert cloud.instances() == []
    cloud.release(instance.id, instance.token)
    cloud.release(instance.id)
    cloud.clear()
    assert maas.taken() == ["node-0"]


def test_a_node_being_erased_is_still_ours_and_worth_waiting_for(maas, cloud):
    maas.erases_disks = maas.paused = True
    instance = cloud.launch(machine())
    for _ in range(2):
        cloud.release(instance.id, instance.token)
    assert [each.state for each in cloud.instances()] == ["releasing"]
    with pytest.raises(PassingFailure, match="node-0 is Disk erasing"):
        cloud.launch(machine(directive="node-0"))


@pytest.mark.parametrize("fault", ["power-off", "timeout", "erasure"])
@pytest.mark.slow
def test_a_node_whose_release_failed_is_ours_after_a_restart(maas, cloud, tmp_path, fault):
    maas.erases_disks = fault == "erasure"
    instance = cloud.launch(machine())
    maas.node(instance.id).faults = [fault]
    cloud.release(instance.id, instance.token)

    restarted = provider(maas.spec, tmp_path)
    (kept,) = restarted.find(instance.token)
    assert kept.state != "releasing" and restarted.instances()[0].token == instance.token
    restarted.clear()
    assert maas.taken() == []


@pytest.mark.slow
def test_clearing_fails_if_a_node_never_powers_off(maas, cloud):
    maas.node(cloud.launch(machine()).id).faults = ["timeout"] * 10
    with pytest.raises(PassingFailure, match=r"cannot release node-0\.maas: Releasing failed"):
        cloud.clear()


def test_the_allocation_is_found_however_long_the_log_and_the_name_if_there_is_none(maas, cloud):
    instance = cloud.launch(machine())
    node = maas.node(instance.id)
    node.events.clear()
    assert [each.token for each in cloud.instances()] == [instance.token]

    node.acquire("grigri", comment=node.agent_name)
    for _ in range(1500):
        node.log("Queried node BMC")
    assert [each.token for each in cloud.instances()] == [instance.token]


@pytest.mark.parametrize("notes", [{"team": "ops"}, {"grigri-controller": "theirs"}, None])
def test_a_node_with_old_annotations_is_found_after_a_lost_reply(maas, cloud, notes):
    cloud.launch(machine())
    node = maas.node("node-0")
    node.mark_broken("admin")
    node.mark_fixed("admin")
    node.annotations = notes or node.annotations  # None: those of our own earlier launch

    spec, maas.after["allocate"] = machine(), hang_up
    with pytest.raises(PassingFailure):
        cloud.launch(spec)
    assert [(each.token, each.state) for each in cloud.instances()] == [(spec.token, "incomplete")]
    cloud.clear()
    assert maas.taken() == []


@pytest.mark.parametrize("take", ["acquire", "commission"])
def test_our_old_annotations_do_not_make_a_node_ours(maas, cloud, take):
    instance = cloud.launch(machine())
    node = maas.node(instance.id)
    node.mark_broken("admin")
    node.mark_fixed("admin")
    getattr(node, take)("grigri")

    assert node.annotations and cloud.instances() == cloud.find(instance.token) == []
    cloud.release(instance.id, instance.token)
    cloud.clear()
    assert node.status in ("Allocated", "Commissioning")


@pytest.mark.parametrize(("key", "holder"), [(KEY, "grigri"), (ADMIN_KEY, "other")])
def test_a_named_node_that_is_taken_is_not_replaced_with_a_vm(maas, tmp_path, key, holder):
    maas.vm_host_zone = "west"
    maas.node("node-3").acquire(holder)
    cloud = provider(replace(maas.spec, credential={"maas-oauth": key}), tmp_path)
    with pytest.raises(PermanentFailure, match="node-3 is Allocated"):
        cloud.launch(machine(directive="node-3"))
    assert (len(maas.nodes), maas.taken()) == (10, ["node-3"])


def test_another_node_than_the_named_one_is_given_back(maas, cloud):
    allocate = maas.allocate
    maas.allocate = lambda user, form: allocate(user, form | {"system_id": ["x5k7ab"]})
    with pytest.raises(PermanentFailure, match=r"node-5\.maas, which is not node-3\.maas"):
        cloud.launch(machine(directive="node-3"))
    assert maas.taken() == []


def test_a_composed_vm_is_used_only_if_it_fits(maas, cloud):
    maas.vm_host_zone = "west"
    with pytest.raises(ZoneFull, match="in a space that was ruled out"):
        cloud.launch(machine("spaces=^main", zone="west"))
    assert maas.taken() == []

    instance = cloud.launch(machine("cores=64", zone="west"))
    assert instance.hardware["cores"] == "64"
    cloud.clear()
    assert len(maas.nodes) == 10


@pytest.mark.slow
def test_a_locked_node_is_named_and_does_not_stop_the_clearing(maas, cloud):
    for _ in range(2):
        cloud.launch(machine())
    maas.node("node-0").locked = True
    with pytest.raises(PassingFailure, match=r"cannot release node-0\.maas: .*locked; unlock"):
        cloud.clear()
    assert maas.taken() == ["node-0"]


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (503, "Unable to allocate static IP", PassingFailure, "Unable to allocate static IP"),
        (502, "<html>nginx</html>", PassingFailure, "502 Bad Gateway"),
        (429, "", PassingFailure, "429 Too Many Requests"),
        (409, "", PassingFailure, "MAAS is busy"),
        (401, "Expired timestamp", PassingFailure, "clock"),
        (200, "<html>log in</html>", PassingFailure, "is not MAAS's"),
        (400, {"storage": ["Mount the root."]}, PermanentFailure, "storage: Mount the root"),
    ],
)
def test_failures_are_sorted_and_keep_their_words(maas, cloud, status, body, kind, words):
    maas.before["deploy"] = refuse(status, body)
    with pytest.raises(kind, match=words):
        cloud.launch(machine())


@pytest.mark.parametrize("key", ["", "oursecret", "a:b:oursecret", KEY + "x", KEY + "\nx"])
def test_a_bad_key_is_refused_without_showing_a_secret(maas, tmp_path, key):
    with pytest.raises(PermanentFailure, match="maas apikey") as raised:
        provider(replace(maas.spec, credential={"maas-oauth": key}), tmp_path).open()
    assert "oursecret" not in str(raised.value)


@pytest.mark.parametrize("tail", ["/", "/api/2.0", "/api/2.0/ "])
def test_an_endpoint_and_a_key_may_be_written_loosely(maas, tmp_path, tail):
    spec = replace(
        maas.spec, endpoint=maas.endpoint + tail, credential={"maas-oauth": KEY + "\r\n"}
    )
    provider(spec, tmp_path).launch(machine())
    assert maas.taken() == ["node-0"]


def test_a_wrong_endpoint_is_refused_with_the_right_form(maas, tmp_path):
    for endpoint in ("", maas.origin, maas.endpoint.removeprefix("http://")):
        with pytest.raises(PermanentFailure, match="like http://HOST:5240/MAAS"):
            provider(replace(maas.spec, endpoint=endpoint), tmp_path).open()


def test_a_controller_that_has_only_its_loopback_is_told_so(cloud):
    with pytest.raises(PermanentFailure, match="no address that its machines can reach"):
        cloud.controller_addresses(["127.0.0.1:17070"])


def test_only_the_last_launch_on_a_node_is_remembered(maas, cloud):
    for _ in range(3):
        instance = cloud.launch(machine(directive="node-3"))
        cloud.release(instance.id, instance.token)
    assert cloud._allocations._seen == {instance.id: instance.token}
    assert cloud._allocations._seen_by_token == {instance.token: {instance.id}}
