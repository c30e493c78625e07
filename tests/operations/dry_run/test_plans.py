"""Dry runs, in a simulation."""

import pytest

from grigri.controller.auth.authentication import UserCaller
from grigri.domain.errors import Denied, GrigriError
from grigri.operations.dry_run.formatters import FORMATTERS
from grigri.store.records.controller import User
from grigri.store.tables import metadata, table_info
from grigri.wire import applications as apps
from grigri.wire.access import DisableCommands, GrantModel
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel, SetModelConfig
from grigri.wire.secrets import AddSecret, UpdateSecret
from grigri.wire.storage import CreateStoragePool, UpdateStoragePool
from tests.support.plans import planned
from tests.support.simulated_volumes import KEEPER, use_storage_of
from tests.support.world import PLAIN, SIDECAR

# Bookkeeping, parts of what a plan does name, and what no planned request writes.
UNFORMATTED_TABLES = """
answers audit_entries blob_chunks blobs change_entries charms clouds consumers controller
controller_settings counters credentials health_checks heartbeats jobs leases log_allowances
log_entries machine_keys marks mirror_marks nodes operations past_resources past_revisions payloads
presences relation_members relation_sides retired_tokens retired_volumes saas secret_consumers
secret_updates sites snapshot_blobs snapshot_pieces status_events task_log_lines unit_states uploads
"""


def test_a_host_that_loses_its_last_unit_and_container_together_goes(world):
    world.deploy(PLAIN)
    world.call(apps.AddUnits("plain", to=("lxd:0",)))
    world.settle()
    assert planned(world, apps.RemoveUnits(("plain/0",))).consequences == ()
    assert planned(world, apps.RemoveUnits(("plain/0", "plain/1"))).consequences == (
        "remove machine 0",
        "remove machine 0/lxd/0",
    )


def test_a_removal_tells_what_will_follow_from_it(world):
    world.deploy(KEEPER)
    world.deploy(SIDECAR)
    world.call(apps.Integrate("keeper", "sidecar"))
    world.settle()
    promise = planned(world, apps.RemoveUnits(("keeper/0",)))
    assert promise.changes == ("remove unit keeper/0", "remove unit sidecar/0")
    assert promise.consequences == ("remove machine 0", "destroy storage data/0")


def test_a_plan_names_the_attributes_of_a_pool_that_change(world, monkeypatch):
    use_storage_of("lxd", monkeypatch)
    world.call(CreateStoragePool("fast", "lxd", {"lxd-pool": "ssd"}))
    promise = planned(world, UpdateStoragePool("fast", {"lxd-pool": "nvme"}))
    assert promise.changes == ("set pool fast lxd-pool: ssd -> nvme",)


def test_a_plan_to_add_a_model_has_the_warnings_about_its_config(world):
    request = AddModel("other", config={"development": True})
    [warning] = planned(world, request).warnings
    assert "development" in warning and world.call(request).warnings == (warning,)


def test_a_plan_shows_no_secret_or_credential(world):
    world.call(AddSecret("old", {"word": "c2VzYW1l"}))
    for request, line in [
        (AddSecret("new", {"word": "c2VzYW1l"}), "add secret new"),
        (UpdateSecret("old", {"word": "b3RoZXI="}), "add revision 2 of secret old"),
        (
            SetModelConfig({"http-proxy": "http://me:sesame@proxy"}),
            'set model http-proxy: "" -> http://***@proxy',
        ),
    ]:
        assert planned(world, request).changes == (line,)


def test_a_plan_needs_the_access_of_its_request_and_obeys_its_blocks(world):
    with world.engine.controller(writes=True) as scope:
        scope.insert(User("reader", "hash"))
    world.call(GrantModel("reader", "read"))
    with pytest.raises(Denied, match="needs write access"):
        planned(world, AddMachines(), UserCaller("reader"), "admin:default")
    world.call(DisableCommands("all", "frozen"))
    with pytest.raises(GrigriError, match="frozen"):
        planned(world, AddMachines())


def test_every_kind_of_record_has_a_formatter_or_is_known_to_need_none():
    formatted = {table_info(kind).table.name for kind in FORMATTERS}
    assert metadata.tables.keys() - formatted == set(UNFORMATTED_TABLES.split())
