"""Requests about offers, and about the applications of other models that they bring in."""

from grigri.domain.charm import Endpoint
from grigri.domain.frozen import frozen
from grigri.domain.status import Status
from grigri.wire.requests import AgentRequest, ControllerRequest, ModelRequest, Outcome
from grigri.wire.users import Grantee


@frozen
class AddOffer(ModelRequest[Outcome]):
    """An offer of the same application under the same name gets these endpoints instead."""

    application: str
    endpoints: tuple[str, ...]
    name: str = ""  # the application's by default
    description: str = ""  # the charm's by default


@frozen
class RemoveOffers(ModelRequest[Outcome]):
    offers: tuple[str, ...]  # names, or URLs in this model
    force: bool = False  # end their relations too


@frozen
class OfferInfo:
    """An offer, as anyone who has access to it may see it."""

    name: str
    uuid: str
    model_uuid: str
    url: str  # without its controller
    controller: str
    description: str
    access: str  # the caller's
    endpoints: dict[str, Endpoint]
    users: dict[str, Grantee]


@frozen
class OfferConnection:
    source_model_uuid: str
    username: str
    relation_id: int
    endpoint: str
    status: Status
    ingress_subnets: tuple[str, ...]


@frozen
class OfferDetails(OfferInfo):
    """With what only the users of its own model may see."""

    application: str
    charm: str  # its URL
    connections: tuple[OfferConnection, ...]


@frozen
class ListOffers(ModelRequest[list[OfferDetails]]):
    pass


@frozen
class FindOffers(ControllerRequest[list[OfferInfo]]):
    """The offers of all models, in the order of their URLs. An empty field matches any."""

    owner: str = ""
    model: str = ""
    offer: str = ""  # a part of the name
    interface: str = ""


@frozen
class Consume(ModelRequest[Outcome]):
    """Safe to repeat: the same offer under the same name only brings its endpoints up to date."""

    url: str
    alias: str = ""  # the offer's name by default


@frozen
class RemoveSaas(ModelRequest[Outcome]):
    names: tuple[str, ...]
    force: bool = False  # skip this model's relation hooks that fail or take too long
    no_wait: bool = False  # with force: wait for none


@frozen
class SuspendRelations(ModelRequest[Outcome]):
    """Relations to this model's offers. One that is suspended already stays as it is."""

    ids: tuple[int, ...]
    message: str = ""


@frozen
class ResumeRelations(ModelRequest[Outcome]):
    ids: tuple[int, ...]


@frozen
class GetRelationModel(AgentRequest[str]):
    """The UUID of the model that holds the other side of a relation."""

    unit: str
    relation: int
