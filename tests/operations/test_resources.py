from dataclasses import replace

from grigri.domain.charm import ResourceNeed
from grigri.wire.applications import Refresh
from grigri.wire.resources import AttachResources, GivenResource, ListResources
from tests.support.world import PLAIN

NEEDS = {"site": ResourceNeed("file", "site.tar"), "image": ResourceNeed("oci-image")}
CHARM = replace(PLAIN, resources=NEEDS)


def held(world):
    listed = world.call(ListResources("plain"))
    return {each["name"]: (each["origin"], each["revision"]) for each in listed if each["used"]}


def test_a_released_resource_replaces_the_stores_file_and_never_a_users(world):
    def refresh(revision):
        released = {"site": GivenResource(digest, revision, implied=True)}
        world.call(Refresh("plain", digest, resources=released))

    digest = world.upload(CHARM)
    world.deploy(CHARM, resources={"site": GivenResource(digest, 1)})
    refresh(2)
    assert held(world) == {"site": ("store", "2")}
    world.call(AttachResources("plain", {"site": GivenResource(digest)}))
    refresh(3)
    assert held(world) == {"site": ("upload", "-")}


def test_a_resource_goes_with_the_charm_that_declared_it(world):
    world.deploy(CHARM, resources={"site": GivenResource(world.upload(CHARM))})
    for meta in (PLAIN, CHARM):
        world.call(Refresh("plain", world.upload(meta)))
    assert held(world) == {}


def test_only_an_uploaded_file_that_the_charm_declares_is_attached(world):
    world.deploy(CHARM)
    for name, digest, said in (
        ("other", world.upload(CHARM), 'unrecognized resource "other"'),
        ("image", world.upload(CHARM), "needs Kubernetes"),
        ("site", "0" * 64, "has not been uploaded"),
    ):
        assert said in world.refusal(AttachResources("plain", {name: GivenResource(digest)}))
