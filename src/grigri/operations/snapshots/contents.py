"""What a model holds that a snapshot would save, and what no snapshot can."""

from collections.abc import Iterator

from grigri.domain.errors import Unsupported
from grigri.domain.names import natural_order
from grigri.operations.scope import ModelScope
from grigri.operations.storage.views import volume_name
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Offer, Saas
from grigri.store.records.snapshots import Contents
from grigri.store.records.storage import Storage


def contents_of(model: ModelScope) -> Contents:
    """A container that its host's agent made is on that host's disk."""
    machines = sorted(model.find(Machine), key=lambda each: natural_order(each.id))
    return Contents(
        machines=tuple(each.id for each in machines),
        units=model.count(Unit),
        tokens=tuple(each.token for each in machines if each.token and not each.hosted),
        volumes=tuple(_volumes(model).values()),
    )


def added_since(model: ModelScope, saved: Contents) -> Iterator[str]:
    """What a restore destroys whole."""
    machines = set(model.pluck(Machine, lambda m: m.id)).difference(saved.machines)
    yield from (f"machine {name}" for name in sorted(machines, key=natural_order))
    volumes = _volumes(model)
    yield from (f"storage {name}" for name in volumes if volumes[name] not in saved.volumes)


def _volumes(model: ModelScope) -> dict[str, str]:
    ordered = sorted(model.find(Storage), key=lambda each: natural_order(each.id))
    return {each.id: volume_name(model, each) for each in ordered if each.is_volume}


def require_self_contained(model: ModelScope) -> None:
    """Another model or another cloud would not go back in time with it."""
    for name in model.pluck(Offer, lambda o: o.name):
        raise Unsupported(
            f'the model offers "{name}" to other models, which would not go back with it',
            cure=f"run 'grigri remove-offer {name}' first",
        )
    for name in model.pluck(Saas, lambda s: s.name):
        raise Unsupported(
            f'the model consumes "{name}" from another model, which would not go back with it',
            cure=f"run 'grigri remove-saas {name}' first",
        )
    for name, site in model.pluck(Machine, lambda m: (m.id, m.site)):
        if site != model.record.site:
            raise Unsupported(
                f"machine {name} is not of the model's cloud, and its disk would not go back",
                cure="remove it first",
            )
