"""What a unit sees of secrets, what its hooks do to them, and what users ask."""

from collections.abc import Iterable
from dataclasses import field
from operator import attrgetter
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.domain.secrets import ID_LENGTH, Content, holder_tag
from grigri.wire.requests import AgentRequest, ModelRequest, Outcome


def notice_subject(secret: str, revision: int = 0) -> str:
    """What a notice is about: one revision of the secret with that id, or with 0 the secret."""
    return f"{secret}/{revision}"


@frozen
class SecretNotice:
    """A reason to run a hook. It is a new one whenever its serial changes."""

    kind: Literal["secret-changed", "secret-rotate", "secret-expired", "secret-remove"]
    uri: str
    label: str
    revision: int = 0
    serial: int = 0

    @property
    def subject(self) -> str:
        return notice_subject(self.uri[-ID_LENGTH:], self.revision)


@frozen
class SecretsView:
    notices: tuple[SecretNotice, ...] = ()
    # Only in news: the subjects that it is about. Notices of any other still stand.
    changed: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls, notices: Iterable[SecretNotice], changed: tuple[str, ...] | None = None
    ) -> "SecretsView":
        return cls(tuple(sorted(notices, key=attrgetter("kind", "uri", "revision"))), changed)

    def after(self, earlier: "SecretsView") -> "SecretsView":
        if self.changed is None:
            return self
        if not self.changed:
            return earlier
        changed = set(self.changed)
        kept = [each for each in earlier.notices if each.subject not in changed]
        return SecretsView.of((*kept, *self.notices))


@frozen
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


@frozen
class Grant:
    subject: str
    relation: str  # its key; empty for a user's grant

    def tags(self, model_uuid: str, suffix: str = "") -> dict[str, str]:
        """As Juju shows it. In its API, the keys of tags have a suffix."""
        relation = self.relation.replace(":", ".").replace(" ", "#")
        scope = f"relation-{relation}" if relation else f"model-{model_uuid}"
        return {
            f"target{suffix}": holder_tag(self.subject),
            f"scope{suffix}": scope,
            "role": "view",
        }


@frozen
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


@frozen
class Holdings:
    owned: dict[str, SecretInfo]  # by id: the unit's own, and its application's
    labels: dict[str, str]  # the ids of others' secrets, by the labels that the unit gave them


@frozen
class GetHoldings(AgentRequest[Holdings]):
    """All of the unit's, or only the secret with this id, or only those with this label."""

    unit: str
    id: str | None = None
    label: str | None = None
    grants: bool = False  # whether each `SecretInfo` lists them


@frozen
class Reading:
    content: Content = field(repr=False)
    due: int


@frozen
class ReadSecret(AgentRequest[Reading]):
    """A first read makes the unit track the newest revision, unless it only inspects that."""

    unit: str
    id: str
    mode: Literal["tracked", "peek", "refresh", "inspect"] = "tracked"
    label: str = ""  # what the unit calls it from now on
    source: str = ""  # the UUID in its URI, if that is another model's


@frozen
class AddSecret(ModelRequest[str]):
    """Replies with its URI."""

    name: str | None  # Terraform's secrets may have none
    content: Content = field(repr=False)
    description: str = ""


@frozen
class UpdateSecret(ModelRequest[Outcome]):
    secret: str  # a URI, an id or a name
    content: Content | None = field(default=None, repr=False)
    name: str | None = None
    description: str | None = None
    auto_prune: bool | None = None


@frozen
class RemoveSecret(ModelRequest[Outcome]):
    secret: str
    revisions: tuple[int, ...] = ()  # none: the whole secret


@frozen
class GrantSecret(ModelRequest[Outcome]):
    secret: str
    applications: tuple[str, ...]


@frozen
class RevokeSecret(ModelRequest[Outcome]):
    secret: str
    applications: tuple[str, ...]
    missing_ok: bool = False  # Pass over an application that is not in the model.


@frozen
class RevisionInfo:
    number: int
    created: float
    expires: float | None


@frozen
class SecretDetails:
    """A secret as users see it."""

    info: SecretInfo
    model_uuid: str
    created: float
    updated: float
    revisions: tuple[RevisionInfo, ...] = ()  # where they are asked for


@frozen
class RevealedSecret:
    details: SecretDetails
    content: Content = field(repr=False)
    checksum: str = field(repr=False)


@frozen
class ListSecrets(ModelRequest[list[SecretDetails]]):
    owner: str | None = None
    revisions: bool = False


@frozen
class ShowSecret(ModelRequest[SecretDetails]):
    secret: str
    revisions: bool = False
    revision: int | None = None  # that it must have


@frozen
class RevealSecret(ModelRequest[RevealedSecret]):
    secret: str
    revision: int | None = None
