"""Remote applications, which represent those of other models, and reading those models.

Such a read takes no lock, so two models that read each other cannot deadlock. What it finds may be
stale by the commit; the remote relations worker checks again under the other model's lock.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import sha256

from grigri.domain.charm import CharmMeta, Endpoint
from grigri.domain.constraints import Constraints
from grigri.domain.errors import NotFound
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.charms import Charm
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.relations import Side
from grigri.store.session import Session
from grigri.store.tables import columns


def controller_reader(model: ModelScope) -> ControllerScope:
    """The rest of the controller, to read only."""
    session = Session(model.session.connection, model.now, False, model.session.query_stats)
    return ControllerScope(session, model.context)


def read_other_model(model: ModelScope, uuid: str) -> ModelScope | None:
    try:
        return controller_reader(model).model(uuid)
    except NotFound:
        return None


def put_remote_application(
    model: ModelScope, name: str, endpoints: Iterable[Endpoint], offered: Application, digest: str
) -> None:
    """Its charm is only its endpoints. It borrows a base and an archive, and uses neither."""
    # A limit counts the relations of the real application, so its own model checks that.
    meta = CharmMeta(name, endpoints={each.name: replace(each, limit=None) for each in endpoints})
    charm = model.put(Charm(f"remote:{name}", digest, 0, meta))
    model.put(Application(name, charm.url, offered.base, Constraints(), {}, model.now, remote=True))


def consumer_name(uuid: str, relation: int) -> str:
    """What a consuming model's relation is known by in the offering model."""
    # The letter keeps it an application's name, whatever the digest.
    return "remote-c" + sha256(f"{uuid} {relation}".encode()).hexdigest()[:31]


def origin_of(model: ModelScope, application: str) -> Saas | Consumer | None:
    """What a remote application stands for. None for one of this model's own."""
    return model.get(Saas, application) or model.get(Consumer, application)


def origins_of(model: ModelScope, applications: set[str]) -> dict[str, Saas | Consumer]:
    """For those of them that are remote, by name."""
    origins: list[Saas | Consumer] = [
        *model.find(Saas, name=applications),
        *model.find(Consumer, name=applications),
    ]
    return {origin.name: origin for origin in origins}


def far_sides(
    other: ModelScope, uuid: str, origins: Mapping[int, Saas | Consumer]
) -> dict[int, Side]:
    """In the `other` model, the sides that stand for model `uuid` in some of its relations.

    Both `origins` and the result are by the relation's id in model `uuid`.
    """
    consuming = {consumer_name(uuid, n): n for n, each in origins.items() if isinstance(each, Saas)}
    offering = {each.relation: n for n, each in origins.items() if isinstance(each, Consumer)}
    sides: dict[int, Side] = {}
    if consuming:
        sides |= {consuming[s.application]: s for s in other.find(Side, application=set(consuming))}
    if offering:
        is_saas = other.exists_for(Saas, columns(Saas).name == columns(Side).application)
        sides |= {
            offering[s.relation]: s for s in other.find(Side, is_saas, relation=set(offering))
        }
    return sides
