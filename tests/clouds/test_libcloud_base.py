"""Another Libcloud cloud is a few lines. This one is on Libcloud's own in-memory driver."""

import uuid
from dataclasses import replace
from functools import partial

import pytest
from libcloud.compute.base import NodeImage
from libcloud.compute.drivers.dummy import DummyNodeDriver
from libcloud.compute.types import NodeState

from grigri.clouds.libcloud_base import LibcloudCloud
from grigri.clouds.protocol import CloudContext, LaunchSpec, PermanentFailure
from grigri.controller.workers.releasing import StillReleasing, release
from grigri.domain.bases import parse_base
from grigri.domain.cloud import CloudSpec
from grigri.domain.constraints import parse_constraints


class Driver(DummyNodeDriver):
    """Libcloud's takes no user data, and forgets the name that it was given."""

    def create_node(self, name, size, image, ex_user_data):
        node = super().create_node(name, size, image)
        node.name, node.extra = name, {"given": (size.name, image.name, ex_user_data)}
        return node


class FewLines(LibcloudCloud):
    user_data_argument = "ex_user_data"
    max_user_data = 16

    def connect(self):
        return self.spec.config["driver"]


@pytest.fixture
def driver():
    return Driver(0)  # with two nodes that are someone else's


def provider(driver, controller, folder):
    spec = CloudSpec("few", "few", config={"driver": driver})
    return FewLines(spec, CloudContext(controller, folder, folder / "socket"))


def machine(constraints=""):
    base, wanted = parse_base("ubuntu@9.04"), parse_constraints(constraints)
    return LaunchSpec(str(uuid.uuid4()), "model", "0", "host-0", base, wanted, "", "#cloud-config")


def test_a_node_is_launched_found_and_released_by_its_own_controller_alone(driver, tmp_path):
    spec, other = machine(), provider(driver, "theirs", tmp_path)
    launched = provider(driver, "ours", tmp_path).launch(spec)
    assert driver.nl[-1].extra["given"] == ("Big", "Ubuntu 9.04", "#cloud-config")
    assert len(driver.nl[-1].name) <= 63

    other.release(launched.id)
    other.clear()
    restarted = provider(driver, "ours", tmp_path)
    restarted.release(launched.id, "another token")
    (found,) = restarted.find(spec.token)
    assert (found.id, found.state, found.addresses) == (launched.id, "running", ("127.0.0.3",))
    restarted.release(launched.id)
    assert [node.name for node in driver.nl] == ["dummy-1", "dummy-2"]


@pytest.mark.parametrize(("wish", "size"), [("mem=100M", "1"), ("mem=100M root-disk=5G", "2")])
def test_the_cheapest_size_that_fits_is_chosen(driver, tmp_path, wish, size):
    assert provider(driver, "ours", tmp_path).choose_size(parse_constraints(wish)).name == size


def test_a_node_is_switched_only_if_its_driver_can_and_its_power_is_cut_only_by_force(tmp_path):
    class Switched(Driver):
        def stop_node(self, node):
            node.state = NodeState.STOPPED
            return True

        def start_node(self, node):
            node.state = NodeState.RUNNING
            return True

    assert not provider(Driver(0), "ours", tmp_path).can_stop
    cloud = provider(Switched(0), "ours", tmp_path)
    instance, states = cloud.launch(machine()), []
    for call in cloud.stop_instance, partial(cloud.stop_instance, force=True), cloud.start_instance:
        call(instance.id, instance.token)
        states += [each.state for each in cloud.instances()]
    assert cloud.can_stop and states == ["running", "stopped", "running"]


def test_too_much_user_data_is_refused(driver, tmp_path):
    with pytest.raises(PermanentFailure, match=r"limit of 16.*cloudinit-userdata"):
        provider(driver, "ours", tmp_path).launch(replace(machine(), user_data="é" * 9))
    assert len(driver.nl) == 2


def test_an_image_with_no_name_can_be_chosen_by_its_id(driver, tmp_path, monkeypatch):
    nameless = NodeImage("7", None, driver)
    monkeypatch.setattr(driver, "list_images", lambda: [nameless])
    cloud, spec = provider(driver, "ours", tmp_path), machine("image-id=7")
    assert cloud.choose_image(spec.base, spec.constraints) is nameless


def test_a_node_that_is_still_listed_after_its_destruction_is_not_yet_released(driver, tmp_path):
    cloud, asked = provider(driver, "ours", tmp_path), []
    instance = cloud.launch(machine())
    driver.destroy_node = lambda node: asked.append(node) or True
    for _ in range(2):
        with pytest.raises(StillReleasing):
            release(cloud, instance.id, instance.token)

    (node,) = asked
    driver.nl.remove(node)
    release(cloud, instance.id, instance.token)


def test_destroyed_nodes_are_forgotten(driver, tmp_path, monkeypatch):
    monkeypatch.setattr("grigri.clouds.libcloud_base._DESTROY_SECONDS", 0)
    cloud = provider(driver, "ours", tmp_path)
    for _ in range(3):
        cloud.release(cloud.launch(machine()).id)
    assert len(cloud._destroyed) == 1
