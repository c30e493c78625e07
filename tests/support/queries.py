"""A small model with one of everything that a query can read."""

from grigri.cli.query.checking import checked
from grigri.cli.query.evaluation import Evaluation
from grigri.cli.query.scopes import Model
from grigri.store.database import sqlite_url
from grigri.wire.applications import Integrate
from grigri.wire.changes import ReadChanges
from tests.support.world import DB, PLAIN, SIDECAR, World

SUBJECTS = {"application": "db", "machine": "0", "model": "default", "unit": "db/0"}


def sample_model(folder):
    """db is on machines 0 and 1, each unit with a sidecar. plain is in a container of 0."""
    world = World(sqlite_url(folder / "store.db"))
    world.deploy(DB, num_units=2)
    world.deploy(SIDECAR)
    world.call(Integrate("db", "sidecar"))
    world.deploy(PLAIN, to=("lxd:0",))
    world.settle()
    changes = world.call(ReadChanges())
    world.database.close()
    return Model(changes)


def evaluate(model, query, kind="model", name=None):
    return Evaluation(checked(query, kind), model.find(kind, name or SUBJECTS[kind]))
