"""What every request is: a frozen dataclass whose name is its route, and that names its reply."""

import re
from typing import ClassVar, Generic, TypeVar, cast, get_args

from grigri.domain.frozen import frozen
from grigri.wire import paths, releases
from grigri.wire.codec import decode, encode
from grigri.wire.connection import Connection

Reply = TypeVar("Reply", covariant=True)

# A request with a `wait` field is held for up to that many seconds, until there is news.
MAX_WAIT = 25.0
MAX_REQUEST_BYTES = 64 * 2**20


class Request(Generic[Reply]):
    # For those that log in to, upgrade or destroy a controller of any release. They never change.
    any_release: ClassVar[bool] = False

    @classmethod
    def route(cls) -> str:
        return re.sub(r"(?<=.)(?=[A-Z])", "-", cls.__name__).lower()

    @classmethod
    def reply_type(cls) -> type[Reply]:
        return cast("type[Reply]", get_args(vars(cls)["__orig_bases__"][0])[0])

    @classmethod
    def path(cls, model: str = "") -> str:
        raise NotImplementedError


class ControllerRequest(Request[Reply]):
    @classmethod
    def path(cls, model: str = "") -> str:
        return paths.controller_path(cls.route())


class ModelRequest(Request[Reply]):
    @classmethod
    def path(cls, model: str = "") -> str:
        return paths.model_path(model, cls.route())


class AgentRequest(Request[Reply]):
    """Its credential names the model and the machine. Every one is safe to send again."""

    any_release = True  # An agent states its release once, and its running hooks must finish.

    @classmethod
    def path(cls, model: str = "") -> str:
        return paths.agent_path(cls.route())


@frozen
class Outcome:
    """What a change did, as lines for its user."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@frozen
class Added(Outcome):
    names: tuple[str, ...] = ()  # of what was made, in that order


def send(connection: Connection, request: Request[Reply], model: str = "", key: str = "") -> Reply:
    wait = min(max(getattr(request, "wait", 0), 0), MAX_WAIT)
    path = request.path(model) + ("" if request.any_release else releases.SUFFIX)
    reply = connection.post(path, encode(request), wait=wait, key=key)
    return decode(request.reply_type(), reply)
