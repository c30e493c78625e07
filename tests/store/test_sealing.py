"""A copy of the database, without the controller's key, shows no secret."""

import io
import subprocess
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
import sqlalchemy as sa

from grigri.controller.daemon.restored_store import load_store
from grigri.controller.handlers.backups import write_backup
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.errors import Conflict
from grigri.hosting.backup_archive import read_archive
from grigri.store import clear_text, migrations
from grigri.store.database import Database
from grigri.store.records.applications import Application, UnitState
from grigri.store.records.clouds import StoredCredential
from grigri.store.records.controller import CloudBinding, Controller
from grigri.store.records.relations import Member, Side
from grigri.store.records.tasks import Task
from grigri.store.sealing import SEALED_COLUMNS
from grigri.store.tables import table_info
from grigri.store.transaction import Transaction
from grigri.wire.applications import Integrate
from grigri.wire.backups import RestoreParams
from grigri.wire.clouds import AddCloud, PutCredentials
from grigri.wire.models import AddModel, SetModelConfig
from grigri.wire.tasks import Exec
from tests.support.old_stores import downgrade
from tests.support.world import DB, WEB

RELEASED = "0002"
WORD = "hunter2"


@pytest.fixture
def secretive(world):
    """With the word wherever a user or a charm may put a password."""
    world.call(AddCloud(CloudDefinition("rack", "simulated", auth_types=("userpass",))))
    login = Credential("mine", "userpass", {"username": "me", "password": WORD})
    world.call(PutCredentials({"rack": (login,)}))
    world.call(AddModel("other", cloud="rack"))
    world.call(SetModelConfig({"juju-http-proxy": f"http://me:{WORD}@proxy.invalid"}))
    world.call(SetModelConfig({"extra-info": WORD}))  # The change history has this one.
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("db", "web"))
    world.settle()
    world.call(Exec(f"echo {WORD}", machines=("0",)))
    bag = {"password": WORD}
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Controller, {"model_defaults": {"extra-info": WORD}})
        model.update_where(Application, {"settings": bag, "leader_settings": bag})
        model.update_where(Side, {"data": bag})
        model.update_where(Member, {"data": bag})
        model.update_where(Task, {"results": {"stdout": WORD * 2000}})
        model.put(UnitState("db/0", bag))
    return world


def as_released(database):
    """In clear, and with free pages that once held secrets."""
    downgrade(database, RELEASED)
    with database.write() as session:
        if not database.is_shared:  # as most builds of SQLite have it
            session.connection.exec_driver_sql("PRAGMA secure_delete=OFF")
        session.connection.exec_driver_sql("CREATE TABLE freed AS SELECT * FROM tasks")
        session.connection.exec_driver_sql("DROP TABLE freed")


def holdings(world):
    with world.engine.model(world.uuid) as model:
        kinds = (CloudBinding, StoredCredential, Application, UnitState, Side, Member, Task)
        found = {
            (kind, name): sorted(msgspec.json.encode(vars(row)[name]) for row in model.find(kind))
            for kind in kinds
            for name in SEALED_COLUMNS[table_info(kind).table.name]
        }
        return found, model.controller, model.config


def shown(world, url, request):
    """The secrets that a dump, or the database's own files, give away."""
    with world.engine.controller() as scope:
        boot_key = scope.controller.boot_key
    if world.database.is_shared:
        server = request.getfixturevalue("postgresql")
        content = subprocess.check_output([server.programs / "pg_dump", url])
        with world.database.write() as session:
            session.connection.exec_driver_sql("CHECKPOINT")
            query = sa.text(
                "SELECT pg_relation_filepath(oid) FROM pg_class"
                " WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'"
            )
            files = [server.folder / "data" / row[0] for row in session.connection.execute(query)]
    else:
        content, files = b"", Path(url.database).parent.glob("store.db*")
    # Closing a file here would drop this process's locks on it.
    content += subprocess.check_output(["cat", *files])
    marks = {"word": WORD.encode(), "ca": b"PRIVATE KEY", "boot": boot_key}
    return {name for name, mark in marks.items() if mark in content}


def test_a_new_store_shows_no_secret(secretive, store_url, request):
    assert not shown(secretive, store_url, request)


@pytest.mark.parametrize("is_backup", [False, True])
@pytest.mark.slow
def test_a_released_store_opens_whole_and_keeps_no_clear_copy(
    secretive, store_url, request, is_backup
):
    database = secretive.database
    with secretive.engine.model(secretive.uuid, writes=True) as model:
        model.update_where(Task, {"status": "completed"})
    before = holdings(secretive)
    as_released(database)
    assert shown(secretive, store_url, request) == {"word", "ca", "boot"}
    if is_backup:
        write_backup(file := io.BytesIO(), database, bytes(32), 17070, "")
        manifest, _, pieces = read_archive(io.BytesIO(file.getvalue()))
        load_store(database, manifest, pieces, RestoreParams("", "test"), {})
    else:
        migrations.migrate(database)
    assert not shown(secretive, store_url, request)
    assert holdings(secretive) == before


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_an_upgrade_that_was_cut_off_erases_the_rest_later(secretive, store_url, request):
    as_released(secretive.database)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migrations, "erase_remains", lambda _database: None)
        migrations.migrate(secretive.database)
    assert shown(secretive, store_url, request)
    clear_text.erase_remains(secretive.database)
    assert not shown(secretive, store_url, request)


@pytest.mark.parametrize("key", [b"", b"k" * 32])
def test_another_key_opens_nothing_and_is_named(world, store_url, key):
    with (
        closing(Database(store_url, key=key)) as other,
        other.read() as session,
        pytest.raises(Conflict, match=r"secrets\.key"),
    ):
        Transaction(session).find(Controller)
