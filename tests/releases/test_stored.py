"""What each release stored opens whole. `record.py` says how a release adds its folder."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict

import msgspec
import pytest

from grigri.agent.unit.journal import Journal
from grigri.client import ClientFiles
from grigri.client.config.clouds import ClientClouds
from grigri.client.config.files import secret_of
from grigri.controller.api.dispatch import perform
from grigri.controller.api.routes import ROUTES
from grigri.controller.data_directory import DataDirectory
from grigri.controller.engine import Engine
from grigri.domain.errors import Conflict
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.hosting.backup_archive import read_archive
from grigri.operations.secrets.revisions import content_of
from grigri.store import migrations, snapshots, tables
from grigri.store.database import Database
from grigri.store.model import ModelTransaction
from grigri.store.records.models import Model
from grigri.store.records.secrets import Secret
from grigri.store.transaction import Transaction
from grigri.wire.applications import Refresh, ShowConfig
from grigri.wire.charms import FindCharm, GetCharmInUse
from grigri.wire.codec import encode
from grigri.wire.resources import ListResources
from grigri.wire.rollouts import RollBack
from tests.releases.public_names import lines_of
from tests.releases.stored_names import records, stored_names
from tests.support.releases import assert_kept
from tests.support.simulated_cloud import SimulatedCloud
from tests.support.world import OWNER


@pytest.fixture
def home(release, tmp_path):
    """A copy of the controller's folder."""
    home = DataDirectory(shutil.copytree(release / "controller", tmp_path / "home"))
    home.store_file.write_bytes(gzip.decompress((home.folder / "controller.db.gz").read_bytes()))
    return home


def assert_rows_kept(database, table, rows):
    """Each column of each row is a field of its record, with the same value."""
    record = records()[table]
    info = tables.table_info(record)
    with database.read() as session:
        for row in rows:
            model = info.in_model and row.pop("model")
            store = ModelTransaction(session, model) if model else Transaction(session)
            found = store.one(record, *(row[name] for name in info.key))
            for column, stored in row.items():
                read = getattr(found, column)
                if isinstance(stored, str) and stored != read:
                    stored, read = json.loads(stored), json.loads(msgspec.json.encode(read))
                assert_kept(stored, read, f"{table}.{column}")


def secrets_in(database, key):
    with Engine(database, None, b"", secret_key=key).controller() as scope:
        (uuid,) = [model.uuid for model in scope.find(Model, name="shop")]
        model = scope.model(uuid)
        return {s.label: content_of(model, s, s.latest) for s in model.find(Secret)}


SECRETS = {"key": {"token": "aHVudGVyMw=="}, "password": {"key": "aHVudGVyMg=="}}


def test_no_stored_column_field_or_word_is_gone(release):
    """These include what the files beside them happen not to hold, such as each kind of job."""
    assert lines_of(release / "stored-names.txt") - stored_names() == set()


def test_the_controllers_folder_opens_whole(home):
    with closing(sqlite3.connect(home.store_file)) as raw:
        raw.row_factory = sqlite3.Row
        names = [row["name"] for row in raw.execute("PRAGMA main.table_list")]
        names = [name for name in names if not name.startswith(("sqlite_", "alembic_"))]
        stored = {name: list(map(dict, raw.execute(f'SELECT * FROM "{name}"'))) for name in names}
    assert sum(map(bool, stored.values())) > 35
    settings = json.loads((home.folder / "settings.json").read_text())
    assert_kept(settings, asdict(home.settings), "settings")
    with closing(home.database()) as database:
        migrations.migrate(database)
        for table, rows in stored.items():
            assert_rows_kept(database, table, rows)
        assert secrets_in(database, home.secret_key()) == SECRETS


def test_a_stored_application_can_be_refreshed_and_rolled_back(home):
    with closing(home.database()) as database:
        migrations.migrate(database)
        engine = Engine(database, lambda _spec: SimulatedCloud(), b"", secret_key=home.secret_key())
        routes = {route.request: route for route in ROUTES}

        def call(request):
            return perform(engine, routes[type(request)], OWNER, "shop", request)

        def revision():
            return call(GetCharmInUse("db")), call(ShowConfig("db")), call(ListResources("db"))

        with pytest.raises(Conflict, match="it has no earlier revision"):
            call(RollBack("db"))
        stored = revision()
        digest = call(FindCharm(stored[0].url)).digest
        for rolling in (None, RolloutPolicy()):
            call(Refresh("db", digest, config={"word": "other"}, force=True, rolling=rolling))
            assert revision() != stored
            call(RollBack("db"))
            assert revision() == stored


def test_the_backup_opens_whole(release, database_url):
    with (release / "backup.tar.gz").open("rb") as file:
        manifest, key, pieces = read_archive(file)
        pieces = list(pieces)
    assert (manifest.release.version, manifest.notes) == (release.name, "a fixture")
    assert set(manifest.models) == {"admin/controller", "admin/shop", "admin/blog"}
    assert len(pieces) > 35
    with closing(Database(database_url, key=key)) as database:
        with migrations.changing_schema(database) as connection:
            snapshots.load(connection, manifest.release.schema, pieces)
        for table, piece in pieces:
            names, rows = msgspec.msgpack.decode(piece)
            assert_rows_kept(database, table, [dict(zip(names, r, strict=True)) for r in rows])
        assert secrets_in(database, key) == SECRETS


def test_the_journals_open_whole(release):
    read = {}
    for file in release.glob("journals/*.json"):
        read[file.stem] = record = Journal(file).record
        assert_kept(json.loads(file.read_text()), json.loads(encode(record)), file.name)
    assert read["bad-0"].failed.hook.name == "config-changed"
    assert read["db-0-unsent"].unsent.task_end.status == "completed"
    assert read["wiki-0-unsent"].unsent.writes.state == {"stalled": "yes"}


def test_the_clients_files_open_whole(release, tmp_path):
    files = ClientFiles(str(shutil.copytree(release / "client", tmp_path / "data")))
    assert (files.current_controller(), files.current_model("far")) == ("far", "admin/shop")
    assert set(files.models("local")) == {"admin/controller", "admin/shop", "admin/blog"}
    local, far = files.controller("local"), files.controller("far")
    assert local["uuid"] == json.loads((release / "controller/settings.json").read_text())["uuid"]
    assert local["api-endpoints"] == far["api-endpoints"] and "CERTIFICATE" in far["ca-cert"]
    assert secret_of(files.account("local")) == files.account("local")["password"]
    assert secret_of(files.account("far")).startswith("grigri-session-")

    clouds = ClientClouds(files)
    assert clouds.cloud("rack").endpoints == {"endpoint": "http://127.0.0.1:9/MAAS"}
    assert clouds.keyring("rack").default_region == "one"
    assert clouds.credential("rack").attributes == {"maas-oauth": "a:b:c"}
