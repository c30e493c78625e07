"""What a unit sees of secrets, what its hooks do to them, and what users ask."""

from dataclasses import dataclass, field
from typing import Literal

from grigri.domain.secrets import Content, holder_tag
from grigri.wire.requests import AgentRequest, Document, ModelRequest, Outcome


@dataclass(frozen=True)
class SecretNotice:
    """A reason to run a hook. It is a new one whenever its serial changes."""

    kind: Literal["secret-changed", "secret-rotate", "secret-expired", "secret-remove"]
    uri: str
    label: str
    revision: int = 0
    serial: int = 0


@dataclass(frozen=True)
class SecretsView:
    notices: tuple[SecretNotice, ...] = ()


@dataclass(frozen=True)
class SecretChange:
    """One write of a hook. What is None stays as it is."""

    kind: Literal["add", "set", "grant", "revoke", "remove", "rotated"]
    id: str
    owner: str = ""  # add: the unit or its application
    content: Content | None = field(default=None, repr=False)
    label: str | None = None
    description: str | None = None
    rotation: str | None = None
    expires: float | None = None
    track: bool = False  # add, set: the unit has read this content, and follows it from now on
    relation: int | None = None  # grant, revoke
    subject: str = ""  # grant, revoke: a unit or an application
    revision: int | None = None  # remove: only this one


@dataclass(frozen=True)
class Grant:
    subject: str
    relation: str  # its key; empty for a user's grant

    def document(self, model_uuid: str) -> Document:
        relation = self.relation.replace(":", ".").replace(" ", "#")
        scope = f"relation-{relation}" if relation else f"model-{model_uuid}"
        return {"target": holder_tag(self.subject), "scope": scope, "role": "view"}


@dataclass(frozen=True)
class SecretInfo:
    id: str
    owner: str
    revision: int = 1
    label: str = ""
    description: str = ""
    rotation: str = ""
    rotates: float | None = None
    expires: float | None = None
    grants: tuple[Grant, ...] = ()


@dataclass(frozen=True)
class Holdings:
    owned: dict[str, SecretInfo]  # by id: the unit's own, and its application's
    labels: dict[str, str]  # the ids of others' secrets, by the labels that the unit gave them


@dataclass(frozen=True)
class GetHoldings(AgentRequest[Holdings]):
    unit: str


@dataclass(frozen=True)
class Reading:
    content: Content = field(repr=False)
    due: int


@dataclass(frozen=True)
class ReadSecret(AgentRequest[Reading]):
    """A first read makes the unit track the newest revision, unless it only inspects that."""

    unit: str
    id: str
    mode: Literal["tracked", "peek", "refresh", "inspect"] = "tracked"
    label: str = ""  # what the unit calls it from now on
    source: str = ""  # the UUID in its URI, if that is another model's


@dataclass(frozen=True)
class AddSecret(ModelRequest[str]):
    """Replies with its URI."""

    name: str
    content: Content = field(repr=False)
    description: str = ""


@dataclass(frozen=True)
class UpdateSecret(ModelRequest[Outcome]):
    secret: str  # a URI, an id or a name
    content: Content | None = field(default=None, repr=False)
    name: str | None = None
    description: str | None = None
    auto_prune: bool | None = None


@dataclass(frozen=True)
class RemoveSecret(ModelRequest[Outcome]):
    secret: str
    revision: int | None = None


@dataclass(frozen=True)
class GrantSecret(ModelRequest[Outcome]):
    secret: str
    applications: tuple[str, ...]


@dataclass(frozen=True)
class RevokeSecret(ModelRequest[Outcome]):
    secret: str
    applications: tuple[str, ...]


@dataclass(frozen=True)
class ListSecrets(ModelRequest[Document]):
    owner: str | None = None


@dataclass(frozen=True)
class ShowSecret(ModelRequest[Document]):
    secret: str
    revisions: bool = False


@dataclass(frozen=True)
class RevealSecret(ModelRequest[Document]):
    secret: str
    revision: int | None = None
