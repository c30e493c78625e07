"""What the change history holds, and who may read it."""

import io
from dataclasses import replace

import pytest

from grigri.controller.api.dispatch import perform
from grigri.controller.auth.authentication import OWNER
from grigri.controller.daemon.restored_store import load_store
from grigri.controller.handlers.backups import write_backup
from grigri.domain.charm import CharmMeta, Option
from grigri.domain.errors import Unavailable
from grigri.domain.times import rfc3339
from grigri.hosting.backup_archive import read_archive
from grigri.operations.change_history import entries, recording
from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine
from grigri.wire import applications as apps
from grigri.wire.access import GrantModel, GrantOffers, RevokeModel
from grigri.wire.annotations import SetAnnotations
from grigri.wire.backups import RestoreParams
from grigri.wire.change_history import ReadHistory
from grigri.wire.machines import AddMachines, Audit, RemoveMachines
from grigri.wire.models import AddModel, SetModelConfig
from grigri.wire.networks import Expose
from grigri.wire.offers import AddOffer
from grigri.wire.secrets import AddSecret, UpdateSecret
from grigri.wire.tasks import Exec
from tests.support.accounts import add_user
from tests.support.plans import PLANNED, ask_for_plan
from tests.support.simulated_volumes import KEEPER
from tests.support.work import cost_of
from tests.support.world import DB, PLAIN, SIDECAR, WEB

on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def history(world, *filters, caller=OWNER, model="admin:default", **others):
    return world.call(ReadHistory(*filters, **others), caller=caller, model=model)


def last(world, **options):
    return history(world, limit=1, **options)[0]


def requests(world, *filters, **options):
    return [each.request for each in history(world, *filters, **options)]


def test_each_entry_says_what_the_dry_run_said(world):
    newer = world.upload(replace(PLAIN, summary="newer"))
    for request in (
        *(apps.Deploy(world.upload(meta)) for meta in (PLAIN, KEEPER, SIDECAR)),
        apps.SetConfig("plain", {"size": 2}),
        apps.Refresh("plain", newer),
        apps.Integrate("sidecar", "plain"),
        apps.AddUnits("plain", 2),
        Expose("plain"),
        SetModelConfig({"update-status-hook-interval": "10m"}),
        apps.RemoveApplications(("keeper",), destroy_storage=True),
        RemoveMachines(("0",), force=True, keep_instance=True),
    ):
        world.advance(1)
        plan = ask_for_plan(world, request)
        world.call(request)
        entry = last(world)
        assert (entry.changes, entry.consequences) == (plan.changes, plan.consequences)
        assert (entry.user, entry.time, entry.request) == ("admin", world.now, request.route())
    lines = [line for each in history(world) for line in (*each.changes, *each.consequences)]
    assert {
        "add model admin/default",
        "set plain size: 1 -> 2",
        "set plain charm: local:plain-0 -> local:plain-1",
        "destroy storage data/0",
        "keep instance i-1",
    } <= set(lines)


def test_what_is_predicted_is_not_done(world):
    world.deploy(PLAIN)
    world.settle()
    world.call(apps.RemoveUnits(("plain/0",)))
    assert last(world).consequences == ("remove machine 0",)
    with world.engine.model(world.uuid) as model:
        assert model.one(Machine, "0").life == "alive"
    world.settle()
    assert world.hook_names("plain/0")[-2:] == ["stop", "remove"]


@on_sqlite
def test_only_a_change_leaves_an_entry_and_only_once(world):
    world.deploy(PLAIN)
    more = apps.AddUnits("plain")
    for _ in range(2):
        perform(world.engine, PLANNED[apps.AddUnits], OWNER, "default", more, "one key")
    world.refusal(apps.SetConfig("plain", {"size": "large"}))
    assert "not found" in world.refusal(more, caller=add_user(world, "stranger"), model=world.uuid)
    ask_for_plan(world, more)
    world.call(apps.SetConfig("plain", {"size": 1}))
    world.call(SetModelConfig({}))
    world.advance(3700)
    assert requests(world) == ["add-model", "deploy", "add-units"]


@on_sqlite
def test_a_change_that_cannot_be_recorded_is_not_made(world, monkeypatch):
    def fail(*_arguments, **_options):
        raise Unavailable("the disk is full")

    monkeypatch.setattr(recording, "add_entry", fail)
    assert world.refusal(AddMachines()) == "the disk is full"


@on_sqlite
def test_each_model_has_its_own_part_of_a_request(world):
    other = world.call(AddModel("other")).model.uuid
    add_user(world, "ops")
    world.call(GrantModel("ops", "read", (other,)))
    for name in ("default", "other"):
        assert [each.changes for each in history(world, model=name)] == [
            (f"add model admin/{name}",),
            (f"set the access of ops to model admin/{name}: none -> read",),
        ]


@on_sqlite
def test_a_reader_sees_changes_but_not_who_else_has_access(world):
    reader, _ = add_user(world, "reader", "read"), add_user(world, "auditor", "write")
    world.deploy(DB)
    world.call(AddOffer("db", ("sql",)))
    world.call(GrantOffers("auditor", "consume", ("admin/default.db",)))
    world.call(RevokeModel("auditor", "read"))
    assert requests(world, caller=reader) == requests(world)
    assert last(world, caller=reader).changes == ("set a user's access (shown to admins)",)
    assert "auditor" in str(history(world)) and "auditor" not in str(history(world, caller=reader))
    stranger = add_user(world, "stranger")
    assert "not found" in world.refusal(ReadHistory(), caller=stranger, model=world.uuid)


@on_sqlite
def test_no_password_is_kept(world):
    word = "hunter2"
    values = {
        **dict.fromkeys(("admin-password", "db_pass", "apikey", "tls-key", "auth-token"), word),
        "url": f"postgres://me:{word}@db/shop",
        "dsn": f"host=db password={word}",
        "extra": f'{{"api_key": "{word}"}}',
    }
    world.deploy(CharmMeta("shop", options=dict.fromkeys(values, Option("string"))))
    world.settle()
    for request in (
        apps.SetConfig("shop", values),
        apps.SetConfig("shop", {}, tuple(values)),
        SetModelConfig({"juju-http-proxy": f"http://me:{word}@proxy.invalid"}),
        SetModelConfig({"apt-http-proxy": f"me:{word}@proxy.invalid:3128"}),
        SetModelConfig({"cloudinit-userdata": f"postruncmd: [echo {word}]"}),
        AddSecret("login", {"value": "aHVudGVyMg=="}),
        UpdateSecret("login", {"value": "aHVudGVyMjI="}),
        Exec(f"echo {word}", units=("shop/0",)),
    ):
        world.call(request)
        entry = last(world)
        assert entry.request == request.route()
        assert word not in str(entry) and "aHVudGVy" not in str(entry)


def test_filters(world):
    ops = add_user(world, "ops", "write")
    world.deploy(DB)
    world.deploy(WEB, name="web-db")
    world.call(apps.Integrate("db", "web-db"))
    world.advance(60)
    world.call(apps.AddUnits("db", to=("1",)), caller=ops, model=world.uuid)
    world.call(SetAnnotations("machine", {"rack": "a"}, "0"))
    world.call(apps.RemoveUnits(("db/1",)))
    world.settle()
    assert requests(world, "db") == ["deploy", "integrate", "add-units", "remove-units"]
    assert requests(world, "db/1") == ["add-units", "remove-units"]
    assert requests(world, "0") == ["deploy", "set-annotations"]
    assert '"web" not found' in world.refusal(ReadHistory("web"))
    assert requests(world, "web-db", user="ops") == []
    assert requests(world, user="Ops@local") == ["add-units"]
    assert requests(world, "db", since=world.now) == ["add-units", "remove-units"]
    assert requests(world, "db", user="admin", limit=2) == ["integrate", "remove-units"]
    assert "not the name of" in world.refusal(ReadHistory("%"))
    assert "at least 1" in world.refusal(ReadHistory(limit=0))


@on_sqlite
def test_a_large_entry_keeps_some_of_each_kind_and_is_found_by_the_rest(world, monkeypatch):
    monkeypatch.setattr(entries, "MAX_LINES", 6)
    world.deploy(PLAIN, num_units=20, config={"size": 2})
    (entry,) = history(world, "plain/19")
    assert entry.changes[1:] == (
        "set plain size: 1 -> 2",
        *(f"add machine {n} on {entry.changes[0].split()[-1]}" for n in range(2)),
        *(f"add unit plain/{n} on {n}" for n in range(2)),
    )
    assert entry.omitted == 36
    world.call(SetAnnotations("model", {"x" * 5000: "long"}))
    assert len(last(world).changes[0]) == entries.MAX_LINE_LENGTH


def test_the_oldest_entries_go(world, monkeypatch):
    monkeypatch.setattr(entries, "MAX_HISTORY_BYTES", 1000)
    world.deploy(PLAIN)
    for size in range(2, 21):
        world.call(apps.SetConfig("plain", {"size": size}))
    kept = [each.changes for each in history(world)]
    assert kept == [(f"set plain size: {size - 1} -> {size}",) for size in range(16, 21)]


def test_a_restore_brings_it_back_and_adds_itself(world):
    world.deploy(PLAIN, config={"size": 2})
    before = history(world)
    write_backup(file := io.BytesIO(), world.database, bytes(32), 17070, "")
    world.call(apps.SetConfig("plain", {"size": 3}))
    manifest, _, pieces = read_archive(io.BytesIO(file.getvalue()))
    load_store(world.database, manifest, pieces, RestoreParams("", "test"), {})
    *earlier, restore = history(world)
    assert earlier == before
    assert restore.changes == (f"restore the backup of {rfc3339(manifest.created)}",)


@on_sqlite
def test_what_audit_fixes_is_recorded_once(world):
    world.call(AddMachines())
    world.settle()
    gone = world.cloud.running.pop("i-1")
    world.cloud.running["i-9"] = replace(gone, id="i-9", token="f" * 32)
    world.now += 600
    for fix in (False, True, True):
        world.call(Audit(fix))
    assert requests(world, "0") == ["add-machines", "audit"]
    assert last(world).changes == (
        "put machine 0 in error: its instance i-1 has gone",
        "release stray instances that are not this model's: 1",
    )


def cost_of_recording(world, request):
    """What the request costs beyond its operation, which is run first and rolled back."""

    def unrecorded():
        def work(session, context):
            PLANNED[type(request)].operation(ModelScope(session, world.uuid, context), request)
            session.finish()
            raise Unavailable("roll back")

        with pytest.raises(Unavailable):
            world.engine.run(work, user="admin", writes=True)

    bare, whole = cost_of(world, unrecorded), cost_of(world, lambda: world.call(request))
    return {meter: whole[meter] - bare[meter] for meter in whole}


@on_sqlite
def test_recording_takes_a_few_statements_at_any_size(world):
    world.deploy(PLAIN)
    costs = {}
    for units in (10, 300):
        added = cost_of_recording(world, apps.AddUnits("plain", units))
        assert added["statements"] <= 20 and added["rows"] <= 6 * units + 20
        costs[units] = cost_of_recording(world, apps.SetConfig("plain", {"size": units}))
    assert costs[10] == costs[300]
    assert costs[300]["statements"] <= 12 and costs[300]["rows"] <= 12


@on_sqlite
@pytest.mark.parametrize(
    ("limit", "value", "spent"),
    [("MAX_PREDICTION_STATEMENTS", 50, 50), ("MAX_PREDICTED_REMOVALS", 29, 0)],
)
def test_a_large_removal_is_not_played_to_its_end(world, monkeypatch, limit, value, spent):
    monkeypatch.setattr(recording, limit, value)
    world.call(AddMachines())
    world.deploy(PLAIN, num_units=30, to=("0",) * 30)
    world.settle()
    cost = cost_of_recording(world, apps.RemoveApplications(("plain",)))
    assert cost["statements"] <= spent + 20
    entry = last(world)
    assert (len(entry.changes), entry.consequences) == (31, ("(not predicted)",))
