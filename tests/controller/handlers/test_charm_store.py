"""The controller fetches from a store, and only from one that a superuser stands behind."""

import pytest

from grigri.controller.auth.authentication import UserCaller
from grigri.domain.errors import Denied, Invalid, NotFound
from grigri.wire.access import GrantModel
from grigri.wire.applications import Deploy
from grigri.wire.charms import CharmQuery, FetchCharm, FetchResources, ResolveCharm
from grigri.wire.models import SetModelConfig, SetModelDefaults
from grigri.wire.resources import ListResources
from tests.support.accounts import add_registered_user
from tests.support.charm_files import METADATA, zipped
from tests.support.juju_calls import juju_call

DEMO = CharmQuery("demo")


@pytest.fixture
def folder(world, tmp_path):
    store = tmp_path / "charms"
    store.mkdir()
    metadata = METADATA + "resources: {page: {type: file, filename: page.txt}}\n"
    archive = zipped({"metadata.yaml": metadata, "dispatch": "#!/bin/sh\n"})
    (store / "demo_r7.charm").write_bytes(archive.getvalue())
    (store / "demo_page_r2.resource").write_text("hello")
    (store / "shop.bundle").write_bytes(zipped({"bundle.yaml": "{}"}).getvalue())
    world.call(SetModelConfig({"charmhub-url": str(store)}))
    return store


@pytest.fixture
def writer(world):
    add_registered_user(world, "ann", "a password")
    world.call(GrantModel("ann", "write"))
    return UserCaller("ann")


def test_a_writer_deploys_from_the_store_that_is_the_controllers_default(world, folder, writer):
    world.call(SetModelDefaults({"charmhub-url": str(folder)}))
    fetched = world.call(FetchCharm(DEMO), caller=writer, model=world.uuid)
    files = world.call(FetchResources(DEMO, {"page": None}), caller=writer, model=world.uuid)
    world.call(
        Deploy(fetched.charm, origin=fetched.origin, resources=files),
        caller=writer,
        model=world.uuid,
    )
    assert world.status()["applications"]["demo"]["charm-rev"] == 7
    assert files["page"].revision == 2


@pytest.mark.parametrize("asked", [ResolveCharm(DEMO), FetchCharm(DEMO), FetchResources(DEMO, {})])
def test_a_models_own_store_is_followed_only_for_a_superuser(world, folder, writer, asked):
    with pytest.raises(Denied, match="only for a superuser"):
        world.call(asked, caller=writer, model=world.uuid)


def test_a_folder_gives_away_no_path_and_no_bundle_as_a_charm(world, folder):
    assert world.call(ResolveCharm(DEMO)).download == ""
    with pytest.raises(Invalid, match="is a bundle"):
        world.call(FetchCharm(CharmQuery("shop")))


def test_a_charms_url_is_good_only_for_its_own_content(world, folder):
    held = world.call(world.call(FetchCharm(DEMO)))
    for url in ("local:demo-0", held.url + "0"):
        with pytest.raises(NotFound, match="not found"):
            world.call(Deploy(held.digest, url=url))


@pytest.mark.parametrize(("page", "revision"), [("2", 2), (2, 2), ("-1", 2), ("./own.txt", None)])
def test_jujus_client_names_a_resource_by_revision_or_by_file(world, folder, page, revision):
    params = {"Args": [{"CharmName": "demo", "resources": {"page": page}}]}
    reply = juju_call(world, "Application.DeployFromRepository", params, model=world.uuid)
    uploads = [each["Filename"] for each in reply["Results"][0]["PendingResourceUploads"]]
    assert uploads == ([] if revision else [page])
    assert [each.revision for each in world.call(ListResources("demo"))] == [revision]
