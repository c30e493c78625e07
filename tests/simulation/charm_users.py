"""Users' requests about what units run and know: refresh, config, actions, secrets and offers."""

from grigri.domain.secrets import secret_uri
from grigri.wire.applications import Deploy, Integrate, Refresh, Resolve, SetConfig
from grigri.wire.leadership import SetLeader
from grigri.wire.models import AddModel
from grigri.wire.offers import (
    AddOffer,
    RemoveOffers,
    RemoveSaas,
    ResumeRelations,
    SuspendRelations,
)
from grigri.wire.secrets import AddSecret, GrantSecret, RemoveSecret, RevokeSecret, UpdateSecret
from grigri.wire.tasks import CancelTasks, RunAction
from tests.simulation.charm import new_value
from tests.simulation.rollout_users import rollout_requests
from tests.simulation.store import BOOT_TIMEOUT

OFFERED = Integrate("web", "default.db")
_USER_SECRETS = "SELECT id FROM secrets WHERE model = ? AND owner = '<model>'"
_OFFERED_RELATIONS = """SELECT s.relation FROM consumers AS c
    JOIN relation_sides AS s ON (s.model, application) = (c.model, name) WHERE c.model = ?"""


def relate(run):
    """An opening: a database and its client, on one machine or on two."""
    charms, choice = run.store.charms, run.random.choice
    run.users.insist(Deploy(charms["db"], num_units=choice((1, 1, 2))))
    run.users.insist(Deploy(charms["web"], to=choice(((), ("0",)))))
    run.users.insist(Integrate("web", "db"))


def offer(run):
    """An opening: a database, and its client in another model."""
    run.users.insist(Deploy(run.store.charms["db"]))
    run.users.insist(AddOffer("db", ("sql",)))
    run.users.insist(AddModel("other", config=BOOT_TIMEOUT))
    run.users.insist(Deploy(run.store.charms["web"]), "other")
    run.users.insist(OFFERED, "other")


def lend_a_secret(run):
    """An opening: a unit that reads a user's secret."""
    run.users.insist(Deploy(run.store.charms["plain"]))
    run.users.insist(AddSecret("key", new_value(run)))
    run.users.insist(GrantSecret("key", ("plain",)))
    for name in run.store.column("SELECT id FROM secrets"):
        run.users.insist(SetConfig("plain", {"note": secret_uri(name)}))


def charm_requests(run, uuid, applications, units):
    """Each with its weight."""
    choice, column = run.random.choice, run.store.column
    name, yes = choice(applications), choice((True, False))
    requests = [
        (4, Refresh(name, choice(run.store.versions[name]), force_units=choice((False, yes)))),
        (2, SetConfig(name, {"size": next(run.serials)})),
        (4 * bool(units), RunAction((choice(units or [""]),), "renew", new_value(run))),
        (4 * bool(units), SetLeader(choice(units or [""]))),
        (0.5, AddSecret("key", new_value(run))),
        *rollout_requests(run, uuid, name),
    ]
    if column("SELECT 1 FROM units WHERE model = ? AND failure IS NOT NULL", uuid):
        requests.append((6, Resolve(all=True, retry=yes)))
    if tasks := column("SELECT id FROM tasks WHERE model = ? AND started IS NULL", uuid):
        requests.append((2, CancelTasks(tuple(tasks))))
    for secret in column(_USER_SECRETS, uuid):
        requests += [
            (10, UpdateSecret("key", new_value(run), auto_prune=yes)),
            (1, SetConfig(name, {"note": secret_uri(secret)})),
            (2, choice((GrantSecret, RevokeSecret))("key", (name,))),
            (1, RemoveSecret("key", choice(((), (1,))))),
        ]
    if column("SELECT 1 FROM offers WHERE model = ?", uuid):
        requests.append((1, RemoveOffers(("db",), force=True)))
    for number in column(_OFFERED_RELATIONS, uuid):
        requests.append((8, choice((SuspendRelations, ResumeRelations))((number,))))
    for saas in column("SELECT name FROM saas WHERE model = ?", uuid):
        requests += [(1, RemoveSaas((saas,), force=yes)), (2, OFFERED)]
    return requests
