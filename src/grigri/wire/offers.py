"""Requests about offers, and about the applications of other models that they bring in."""

from dataclasses import dataclass

from grigri.wire.requests import AgentRequest, ControllerRequest, Document, ModelRequest, Outcome


@dataclass(frozen=True)
class AddOffer(ModelRequest[Outcome]):
    """An offer of the same application under the same name gets these endpoints instead."""

    application: str
    endpoints: tuple[str, ...]
    name: str = ""  # the application's by default


@dataclass(frozen=True)
class RemoveOffers(ModelRequest[Outcome]):
    offers: tuple[str, ...]  # names, or URLs in this model
    force: bool = False  # end their relations too


@dataclass(frozen=True)
class ListOffers(ModelRequest[Document]):
    """The model's offers by name, each with its connections."""


@dataclass(frozen=True)
class FindOffers(ControllerRequest[Document]):
    """The offers of all models, by URL. An empty field matches any."""

    owner: str = ""
    model: str = ""
    offer: str = ""  # a part of the name
    interface: str = ""


@dataclass(frozen=True)
class Consume(ModelRequest[Outcome]):
    """Safe to repeat: the same offer under the same name only brings its endpoints up to date."""

    url: str
    alias: str = ""  # the offer's name by default


@dataclass(frozen=True)
class RemoveSaas(ModelRequest[Outcome]):
    names: tuple[str, ...]
    force: bool = False  # do not wait for this model's relation hooks


@dataclass(frozen=True)
class GetRelationModel(AgentRequest[str]):
    """The UUID of the model that holds the other side of a relation."""

    unit: str
    relation: int
