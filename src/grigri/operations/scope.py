"""Scopes: an operation's transaction, with its caller and its cloud's rules."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from grigri.clouds.settings import default_config
from grigri.domain.access import ADMIN, MODEL_ACCESS
from grigri.domain.charm import CharmMeta
from grigri.domain.cloud import CloudRules, CloudSpec
from grigri.domain.errors import Conflict, Denied, NotFound, Outdated, Unauthenticated, quoted
from grigri.domain.names import check_application, check_machine, check_unit
from grigri.hosting.subcommands import API_PORT
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.controller import CloudBinding, Controller
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.session import Session
from grigri.store.tables import table_info
from grigri.store.transaction import Transaction
from grigri.wire.nodes import FIRST_NODE
from grigri.wire.requests import Added, Outcome

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """What an operation knows that is not in the store."""

    user: str
    rules: Callable[[CloudSpec], CloudRules]
    agent_digest: str
    pid: int
    secret_key: bytes = field(repr=False)
    access: str = "login"  # the user's level on the controller
    proof: str = field(default="", repr=False)  # the stored hash that their credential matched
    # The settings whose defaults are replaced by the caller's environment; see `domain.variables`.
    replaced_defaults: tuple[str, ...] = ()
    volumes: Callable[[CloudSpec], list[str]] = lambda _: []  # the names of the controller's
    launches: Callable[[CloudSpec], list[str]] = lambda _: []  # the tokens of its instances
    api_port: int = API_PORT  # of a controller that runs on machines of its own
    node: str = FIRST_NODE  # of the controller, on which the operation runs
    can_stop: Callable[[CloudSpec], bool] = lambda _: False  # and start its instances
    # Each may refuse: for these launch tokens and volumes, and for a snapshot's id.
    check_snapshot: Callable[[CloudSpec, Sequence[str], Sequence[str]], None] = lambda *_: None
    snapshot_drift: Callable[[CloudSpec, str], list[str]] = lambda *_: []  # as warnings

    @property
    def is_superuser(self) -> bool:
        return self.user == ADMIN or self.access == "superuser"

    def level_among(self, grants: dict[str, str]) -> str:
        """The user's level in a model, an offer or a cloud."""
        return "admin" if self.is_superuser else grants.get(self.user, "")

    def require(self, level: str, model: Model) -> None:
        if not MODEL_ACCESS.includes(self.level_among(model.users), level):
            raise lacks_access(level, f'model "{model.owner}/{model.name}"')


@dataclass(frozen=True)
class KeepWaiting(Generic[T]):
    """No news yet. The operation runs again on a change; this is the reply if none comes."""

    reply: T


class ControllerScope(Transaction):
    def __init__(self, session: Session, context: Context) -> None:
        super().__init__(session)
        self.context = context

    @cached_property
    def controller(self) -> Controller:
        return self.find(Controller)[0]

    def model(self, uuid: str) -> "ModelScope":
        return ModelScope(self.session, uuid, self.context)

    def visible_model(self, reference: str) -> "ModelScope":
        """One to which the caller has some access. Any other is not found."""
        model = self.model(self.model_uuid(reference))
        if not model.level:
            raise no_such_model(reference)
        return model

    def model_uuid(self, reference: str) -> str:
        """Look a model up by its UUID, by "owner:name", or by the name of one of the caller's."""
        owner, _, name = reference.rpartition(":")
        found = self.pluck(Model, lambda m: m.uuid, uuid=reference) or self.pluck(
            Model, lambda m: m.uuid, owner=owner or self.context.user, name=name
        )
        if not found:
            raise no_such_model(reference)
        return found[0]

    def lock(self, kind: type, key: str) -> None:
        """Make other writers of that record wait, so that what is read next stays true."""
        (name,) = table_info(kind).key
        changes: dict[str, Any] = {name: key}
        self.update_where(kind, changes, **changes)


def no_such_model(reference: str) -> NotFound:
    """Also for a model that the caller may not see, so that the two cannot be told apart."""
    return NotFound(
        f"model {quoted(reference.replace(':', '/'))} not found",
        cure="run 'grigri models' to list them",
    )


def lacks_access(level: str, subject: str) -> Denied:
    return Denied(
        f"permission denied: this needs {level} access to {subject}",
        cure="ask someone who administers it to grant that",
    )


class ModelScope(ModelTransaction):
    def __init__(self, session: Session, uuid: str, context: Context) -> None:
        super().__init__(session, uuid)
        self.context = context
        self._notes: list[str] = []
        self._warnings: dict[str, None] = {}
        self._charms: dict[str, Charm] = {}

    @cached_property
    def controller(self) -> Controller:
        return self.find(Controller)[0]

    @cached_property
    def cloud_binding(self) -> CloudBinding:
        return self.one(CloudBinding, self.record.site)

    @property
    def cloud(self) -> CloudRules:
        return self.context.rules(self.cloud_binding.spec)

    @property
    def config(self) -> dict[str, Any]:
        return default_config() | self.record.config

    @property
    def level(self) -> str:
        """The calling user's."""
        return self.context.level_among(self.record.users)

    def note(self, line: str) -> None:
        self._notes.append(line)

    def warn(self, line: str) -> None:
        self._warnings[line] = None

    def outcome(self) -> Outcome:
        return Outcome(tuple(self._notes), tuple(self._warnings))

    def added(self, names: Iterable[str]) -> Added:
        return Added(tuple(self._notes), tuple(self._warnings), tuple(names))

    def wake_application(self, name: str) -> None:
        if name not in self._woken_applications and self.exists(
            Application, name=name, remote=True
        ):
            self.schedule("mirror", name)
        super().wake_application(name)

    def application(self, name: str, *, or_remote: bool = False) -> Application:
        if application := self.get(Application, check_application(name)):
            if application.remote and not or_remote:
                raise Conflict(
                    f'"{name}" is an application of another model',
                    cure="work on it there, or run 'grigri remove-saas' to remove it here",
                )
            return application
        raise NotFound(f'application "{name}" not found', cure="run 'grigri status' to list them")

    def unit(self, name: str) -> Unit:
        if unit := self.get(Unit, check_unit(name)):
            return unit
        raise NotFound(f'unit "{name}" not found', cure="run 'grigri status' to list them")

    def machine(self, machine_id: str) -> Machine:
        if machine := self.get(Machine, check_machine(machine_id)):
            return machine
        raise NotFound(f"machine {machine_id} not found", cure="run 'grigri machines' to list them")

    def charm(self, url: str) -> Charm:
        if url not in self._charms:
            self._charms[url] = self.one(Charm, url)
        return self._charms[url]

    def meta(self, application: Application) -> CharmMeta:
        return self.charm(application.charm).meta


class AgentScope(ModelScope):
    """A model as one machine's agent may see it."""

    def __init__(self, session: Session, uuid: str, machine: str, context: Context) -> None:
        try:
            super().__init__(session, uuid, context)
            self.caller = self.machine(machine)
        except NotFound:
            raise Unauthenticated(f"machine {machine} has been removed") from None

    def check_history(self, history: int | None) -> None:
        """The numbers in a request mean nothing in another history. Agents of 0.1.0 name none."""
        if history not in (None, self.record.restored):
            raise Outdated("the controller has since been restored from a backup")

    def own_unit(self, name: str) -> Unit:
        unit = self.unit(name)
        if unit.machine != self.caller.id:
            raise Denied(f"the unit {name} is not on machine {self.caller.id}")
        return unit
