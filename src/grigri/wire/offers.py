"""Requests about offers, and about the applications of other models that they bring in."""

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ControllerRequest, Document, ModelRequest, Outcome


@frozen
class AddOffer(ModelRequest[Outcome]):
    """An offer of the same application under the same name gets these endpoints instead."""

    application: str
    endpoints: tuple[str, ...]
    name: str = ""  # the application's by default


@frozen
class RemoveOffers(ModelRequest[Outcome]):
    offers: tuple[str, ...]  # names, or URLs in this model
    force: bool = False  # end their relations too


@frozen
class ListOffers(ModelRequest[Document]):
    """The model's offers by name, each with its connections."""


@frozen
class FindOffers(ControllerRequest[Document]):
    """The offers of all models, by URL. An empty field matches any."""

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
    force: bool = False  # do not wait for this model's relation hooks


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
