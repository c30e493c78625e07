import gzip
import io
import shutil
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import sqlalchemy as sa

from grigri.controller.api.transfers import _spool
from grigri.controller.daemon.restored_store import load_store, read_replaced
from grigri.controller.handlers.backups import write_backup
from grigri.domain.errors import GrigriError, Invalid, Unsupported
from grigri.hosting import backup_archive
from grigri.hosting.backup_archive import check_archive, read_archive, write_archive
from grigri.store import migrations, snapshots
from grigri.store.database import Database, sqlite_url
from grigri.store.records.applications import Unit
from grigri.store.records.nodes import Node
from grigri.store.records.relations import Member
from grigri.store.tables import metadata
from grigri.wire.applications import Integrate
from grigri.wire.backups import Manifest, Release, RestoreParams
from grigri.wire.hooks import HookWrites
from grigri.wire.machines import AddMachines
from tests.support.later_release import LATER_SCHEMA, add_migration
from tests.support.old_stores import downgrade
from tests.support.world import DB, SIDECAR, WEB

pytestmark = pytest.mark.slow

MANIFEST = Manifest(Release("1", "0001"), 1.0, "remark", "uuid", "name", 17070, {}, "local")


def backup_of(world):
    file = io.BytesIO()
    write_backup(file, world.database, b"key", 17070, "")
    return file.getvalue()


def restore(database, backup):
    manifest, _, pieces = read_archive(io.BytesIO(backup))
    load_store(database, manifest, pieces, RestoreParams("", "test"), read_replaced(database))


def rows(database):
    with database.read() as session:
        tables = sa.MetaData()
        tables.reflect(session.connection)
        return {
            name: sorted(map(repr, session.connection.execute(table.select())))
            for name, table in tables.tables.items()
            if name not in snapshots.LEFT_OUT
        }


@pytest.fixture
def busy(world):
    for charm in (DB, WEB, SIDECAR):
        world.deploy(charm)
    world.call(Integrate("db", "web"))
    world.call(Integrate("db", "sidecar"))
    world.settle()
    return world


@pytest.fixture
def make_later(monkeypatch, tmp_path):
    def make(last_step=""):
        folder = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
        add_migration(folder, last_step)
        monkeypatch.setattr(migrations, "__file__", str(folder / "__init__.py"))
        monkeypatch.setattr(migrations, "HEAD", LATER_SCHEMA)

    return make


def test_every_row_survives_a_move_to_the_other_database(busy, tmp_path, postgresql):
    url = (
        sqlite_url(tmp_path / "other.db") if busy.database.is_shared else postgresql.new_database()
    )
    manifest, _, pieces = read_archive(io.BytesIO(backup_of(busy)))
    with closing(Database(url, key=bytes(32))) as other:
        with migrations.changing_schema(other) as connection:
            snapshots.load(connection, manifest.release.schema, pieces)
        assert rows(other) == rows(busy.database)


def test_agents_that_are_ahead_of_a_backup_follow_it_however_often_it_is_restored(busy):
    backup, machine = backup_of(busy), busy.unit("db/0")["machine"]
    with busy.engine.model(busy.uuid) as model:
        (member,) = model.find(Member, unit="web/0")
    for attempt in range(2):
        writes = HookWrites(unit_data={member.relation: {"lost": str(attempt)}})
        busy.agent(busy.unit("web/0")["machine"]).commit("web/0", writes)
        busy.advance(1)
        seen = busy.agent(machine).view.units["db/0"].relations[member.relation].members["web/0"]
        busy.hooks.clear()

        restore(busy.database, backup)
        with busy.engine.model(busy.uuid, writes=True) as model:
            for name in model.pluck(Unit, lambda u: u.name):
                model.wake_unit(name)
            (restored,) = model.find(Member, unit="web/0")
        busy.settle()
        assert restored.data == member.data and restored.version > seen
        assert "sql-relation-changed" in busy.hook_names("db/0")


def test_the_number_of_a_container_that_a_restore_forgets_is_not_given_again(busy):
    backup = backup_of(busy)
    busy.call(AddMachines("lxd:0"))
    restore(busy.database, backup)
    busy.call(AddMachines("lxd:0"))
    assert list(busy.machine("0")["containers"]) == ["0/lxd/1"]


def test_a_new_machine_does_not_get_the_host_name_of_a_forgotten_instance(busy):
    backup = backup_of(busy)
    forgotten = busy.call(AddMachines()).names
    restore(busy.database, backup)
    assert busy.call(AddMachines()).names != forgotten


def test_a_backup_has_the_first_nodes_port_whichever_node_takes_it(world):
    world.engine.addresses = ("127.0.0.1:17072",)
    with world.engine.controller(writes=True) as scope:
        scope.put(Node("0", world.now, addresses=("127.0.0.1:12345",)))
    with _spool(world.engine, "") as file:
        file.seek(0)
        assert read_archive(file)[0].port == 12345


def test_a_backup_of_an_older_store_is_loaded_and_then_migrated(busy, make_later):
    backup, units = backup_of(busy), busy.status()["applications"].keys()
    make_later()
    restore(busy.database, backup)
    assert rows(busy.database)["later"] == ["('controller',)", "('default',)"]
    assert busy.status()["applications"].keys() == units


def test_an_older_stores_backup_has_all_its_own_tables_and_leaves_a_strangers(world):
    downgrade(world.database, "0001")
    assert rows(world.database).keys() <= {*metadata.tables, migrations.VERSION_TABLE}
    with world.database.write() as session:
        session.connection.exec_driver_sql("CREATE TABLE strangers AS SELECT 1 AS number")
    restore(world.database, backup_of(world))
    assert rows(world.database)["strangers"] == ["(1,)"]


def test_a_migration_that_remakes_a_table_keeps_all_that_goes_with_it(busy, make_later):
    before = rows(busy.database)
    make_later()
    migrations.migrate(busy.database)
    after = rows(busy.database)
    assert {name for name in after if after[name] != before.get(name)} == {
        "later",
        "alembic_version",
    }


@pytest.mark.parametrize("last_step", ["1 / 0", "op.execute('DELETE FROM sites')"])
def test_a_migration_that_fails_or_breaks_a_reference_changes_nothing(world, make_later, last_step):
    before = rows(world.database)
    make_later(last_step)
    with pytest.raises((ZeroDivisionError, GrigriError, sa.exc.IntegrityError)):
        migrations.migrate(world.database)
    assert rows(world.database) == before


def test_a_backup_that_cannot_be_loaded_changes_nothing(world):
    backup, before = backup_of(world), rows(world.database)
    manifest, _, pieces = read_archive(io.BytesIO(backup))
    pieces = list(pieces)
    newer = replace(manifest, release=Release("9", "9999"))
    for faulty, cause in (
        (backup[:-4], "cut short"),
        (gzip.decompress(backup), "run gzip"),
        (archive(newer, pieces), "install a newer grigri"),
        (archive(manifest, [*pieces, ("strange", pieces[0][1])]), "does not fit"),
    ):
        with pytest.raises(GrigriError, match=cause):
            restore(world.database, faulty)
        assert rows(world.database) == before


def archive(manifest=MANIFEST, pieces=(("users", b"some rows"),)):
    file = io.BytesIO()
    write_archive(file, manifest, b"key", pieces)
    return file.getvalue()


def altered(old, new):
    return io.BytesIO(gzip.compress(gzip.decompress(archive()).replace(old, new)))


def test_an_archive_that_is_cut_anywhere_is_refused():
    whole = archive()
    assert check_archive(io.BytesIO(whole)) == MANIFEST
    for length in range(len(whole)):
        with pytest.raises(Invalid):
            check_archive(io.BytesIO(whole[:length]))


@pytest.mark.parametrize("text", [b"some rows", b"remark"])
def test_an_archive_that_was_edited_and_packed_again_is_refused(text):
    with pytest.raises(Invalid, match="checksum"):
        check_archive(altered(text, text.upper()))


def test_a_newer_format_is_refused():
    with pytest.raises(Unsupported, match='its format is "2"'):
        check_archive(altered(b"\x001\n\x00", b"\x002\n\x00"))


@pytest.mark.parametrize(
    ("kind", "cause"), [(tarfile.REGTYPE, "limits"), (tarfile.XHDTYPE, "more than its members")]
)
def test_an_oversized_member_or_header_is_refused_unread(kind, cause):
    member = tarfile.TarInfo("FORMAT")
    member.type, member.size = kind, backup_archive.MAX_MEMBER_BYTES + 1
    with pytest.raises(Invalid, match=cause):
        check_archive(io.BytesIO(gzip.compress(member.tobuf() + bytes(2**20))))
