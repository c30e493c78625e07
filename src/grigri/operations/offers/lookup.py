"""Active offers: finding one, its endpoints and connections, and who may consume it."""

from dataclasses import dataclass
from typing import Any

from grigri.domain.access import OFFER_ACCESS
from grigri.domain.charm import Endpoint
from grigri.domain.errors import Conflict, NotFound, Unsupported, quoted
from grigri.domain.offers import OfferUrl
from grigri.domain.status import Status, StatusInfo
from grigri.operations.access.grantees import level_of
from grigri.operations.derived_status import application_status, workload_status
from grigri.operations.offers.remote_applications import controller_reader, read_other_model
from grigri.operations.scope import ControllerScope, ModelScope, lacks_access, no_such_model
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Consumer, Offer, Saas
from grigri.store.records.relations import Relation, Side


@dataclass(frozen=True)
class ActiveOffer:
    model: ModelScope  # the offering model
    offer: Offer
    application: Application
    charm: Charm

    @property
    def url(self) -> str:
        return str(OfferUrl("", self.model.record.owner, self.model.record.name, self.offer.name))

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        """Those offered, less any that a refresh has taken away."""
        declared = self.charm.meta.all_endpoints
        return {name: declared[name] for name in self.offer.endpoints if name in declared}

    @property
    def level(self) -> str:
        """The calling user's. A model's admins administer its offers."""
        if self.model.level == "admin":
            return "admin"
        return self.model.context.level_among(self.offer.users)

    def require(self, level: str) -> None:
        if not OFFER_ACCESS.includes(self.level, level):
            raise lacks_access(level, f"the offer {self.url}")

    def is_open_to(self, user: str) -> bool:
        """Whether that user, who need not be the caller, may consume it."""
        if level_of(self.model, user, self.model.record.users) == "admin":
            return True
        return OFFER_ACCESS.includes(level_of(self.model, user, self.offer.users), "consume")

    def connections(self) -> list[tuple[Consumer, Side, Relation]]:
        """Each consumer, with the offered application's side of their relation."""
        consumers = {c.name: c for c in self.model.find(Consumer, offer=self.offer.serial)}
        sides = self.model.find(Side, application=self.application.name, remote=list(consumers))
        by_relation = {side.relation: side for side in sides}
        return [
            (consumers[by_relation[relation.id].remote], by_relation[relation.id], relation)
            for relation in sorted(
                self.model.find(Relation, id=list(by_relation)), key=lambda r: r.id
            )
        ]

    def living_sides(self) -> list[Side]:
        return [side for _, side, relation in self.connections() if relation.life == "alive"]

    def admit(self, wanted: Endpoint) -> Endpoint:
        """The offered endpoint that a consumer knows as `wanted`, if it takes another relation."""
        endpoint = self.endpoints.get(wanted.name)
        if not endpoint or (endpoint.role, endpoint.interface) != (wanted.role, wanted.interface):
            raise Conflict(
                f'the offer {self.url} has no endpoint "{wanted.name}" for {wanted.interface}',
                cure=f"see 'grigri show-offer {self.url}', and consume it again if it has changed",
            )
        if not (limit := endpoint.limit):
            return endpoint
        sides = self.model.find(Side, application=self.application.name)
        numbers = [side.relation for side in sides if side.endpoint.name == endpoint.name]
        if self.model.count(Relation, id=numbers, life="alive") >= limit:
            raise Conflict(
                f"establishing a new relation for {self.url}:{endpoint.name} would exceed its "
                f"maximum relation limit of {limit}",
                cure="remove one of its relations first",
            )
        return endpoint


def active_offers(model: ModelScope, **filters: Any) -> list[ActiveOffer]:
    """An offer ends as soon as its application starts to go."""
    return [
        ActiveOffer(model, offer, application, charm)
        for offer in sorted(model.find(Offer, **filters), key=lambda offer: offer.name)
        for application in model.find(Application, name=offer.application, life="alive")
        for charm in model.find(Charm, url=application.charm)
    ]


def consumable_offer(model: ModelScope, url: OfferUrl) -> ActiveOffer:
    """The offer that a user of `model` names, and may consume."""
    return find_offer(controller_reader(model), url, "consume")


def find_offer(scope: ControllerScope, url: OfferUrl, level: str) -> ActiveOffer:
    """The offer, if the caller has that level of access. Without any, it is not found."""
    if url.controller not in ("", scope.controller.name):
        raise Unsupported(
            f"offers of another controller ({quoted(url.controller)}) are not supported",
            cure=f'keep both models on "{scope.controller.name}"',
        )
    reference = f"{url.owner}:{url.model}"
    source = scope.model(scope.model_uuid(reference))
    for active in active_offers(source, name=url.offer):
        if active.level:
            active.require(level)
            return active
    if not source.level:
        raise no_such_model(reference)
    raise NotFound(
        f"application offer {quoted(url)} not found", cure="run 'grigri find-offers' to list them"
    )


def consumed_offer(model: ModelScope, saas: Saas) -> ActiveOffer | None:
    """The offer that was consumed, if it still stands."""
    source = read_other_model(model, saas.source)
    return next(iter(active_offers(source, serial=saas.offer)), None) if source else None


def saas_status(model: ModelScope, saas: Saas) -> StatusInfo:
    """That of the offered application, while the consumer may see it."""
    since = model.one(Application, saas.name).since
    if (active := consumed_offer(model, saas)) is None:
        return Status("terminated", "offer has been removed", since)
    if saas.refusal:
        return saas.refusal
    if not active.is_open_to(saas.user):
        return Status("unknown", f"{saas.user} lost access to the offer", since)
    units = active.model.find(Unit, application=active.application.name)
    workloads = (workload_status(unit, active.model.one(Machine, unit.machine)) for unit in units)
    return application_status(active.application, workloads)


def offer_removed(saas: Saas) -> Conflict:
    return Conflict(
        f"the offer {saas.url} has been removed", cure=f"run 'grigri remove-saas {saas.name}'"
    )
