from dataclasses import replace

from grigri.domain.charm import ResourceNeed
from grigri.wire.applications import Deploy, Refresh
from grigri.wire.resources import AttachResources, FindResource, GivenResource, ListResources
from tests.support.world import PLAIN

NEEDS = {"site": ResourceNeed("file", "site.tar"), "image": ResourceNeed("oci-image")}
CHARM = replace(PLAIN, resources=NEEDS)


def held(world):
    listed = world.call(ListResources("plain"))
    return {each.name: (each.origin, each.revision) for each in listed if each.fingerprint}


def test_a_released_resource_replaces_the_stores_file_and_never_a_users(world):
    def refresh(revision):
        released = {"site": GivenResource(digest, revision, implied=True)}
        world.call(Refresh("plain", digest, resources=released))

    digest = world.upload(CHARM)
    world.deploy(CHARM, resources={"site": GivenResource(digest, 1)})
    refresh(2)
    assert held(world) == {"site": ("store", 2)}
    world.call(AttachResources("plain", {"site": GivenResource(digest)}))
    refresh(3)
    assert held(world) == {"site": ("upload", None)}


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


def test_an_agent_is_told_when_two_resources_have_one_filename(world):
    needs = NEEDS | {name: ResourceNeed("file", "tool.tar") for name in ("old", "new")}
    meta = replace(CHARM, resources=needs)
    given = GivenResource(world.upload(meta))
    world.deploy(meta, resources={"site": given, "old": given})
    world.settle()
    files = [world.agent("0").call(FindResource("plain/0", name)) for name in ("site", "old")]
    assert [file.shared for file in files] == [False, True]


def test_a_file_with_another_extension_is_refused(world):
    def given(filename):
        return {"site": GivenResource(world.upload(CHARM), filename=filename)}

    wrong = given("site.tar.zip")
    assert 'expected ".tar"' in world.refusal(Deploy(world.upload(CHARM), resources=wrong))
    world.deploy(CHARM, resources=given("OTHER.TAR"))
    assert "incorrect extension" in world.refusal(AttachResources("plain", wrong))
    world.call(AttachResources("plain", given("bare")))
    assert held(world) == {"site": ("upload", None)}
