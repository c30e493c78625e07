"""Requests that look at a model."""

from grigri.domain.documents import Json
from grigri.domain.frozen import frozen
from grigri.domain.log_levels import LogLevel
from grigri.domain.status import HookRun, WorkloadState
from grigri.wire.requests import ModelRequest


@frozen
class Status(ModelRequest[Json]):
    """A model's snapshot, rendered as Juju's `status --format json`. `ReadSnapshot` is typed.

    Each "since", and "controller.timestamp", is in seconds since the epoch. One more key,
    "relations", is a list of {id, provider, requirer, interface, type, status, message}, where
    type is regular, peer or subordinate.
    """

    selectors: tuple[str, ...] = ()


@frozen
class Progress:
    """Settled when both are empty. Each is a few lines, like `web/0: running install hook`."""

    revision: int
    failures: tuple[str, ...] = ()  # each with its cause and its cure
    pending: tuple[str, ...] = ()


@frozen
class AwaitSettled(ModelRequest[Progress]):
    """A long poll, held until the model has settled or failed."""

    any_release = True

    names: tuple[str, ...] = ()  # applications, units or machines; none: the whole model
    wait: float = 0


@frozen
class AwaitStatus(ModelRequest[Progress]):
    """The same, held also until the applications and units have this workload status."""

    status: WorkloadState
    names: tuple[str, ...] = ()
    wait: float = 0


@frozen
class LogRecord:
    time: float
    entity: str  # a tag, like unit-web-0, machine-3 or controller-0
    level: LogLevel
    module: str  # like unit.web/0.juju-log
    message: str
    hook: HookRun | None = None  # of a hook's end; with no message if `logging-config` omits it


@frozen
class LogPage:
    records: list[LogRecord]
    cursor: int  # the `after` of the next page
    more: bool  # whether the next page is there already


@frozen
class ReadLog(ModelRequest[LogPage]):
    """A long poll, held until there is a record."""

    after: int = 0
    last: int | None = None  # start this many matching records before the end, not at `after`
    level: LogLevel = "TRACE"
    include: tuple[str, ...] = ()  # tags, with * wildcards; an application's is for its units
    exclude: tuple[str, ...] = ()
    include_modules: tuple[str, ...] = ()  # each with its submodules
    exclude_modules: tuple[str, ...] = ()
    wait: float = 0
    only_hooks: bool = False  # the records that have a `hook`
    text: str = ""  # to be found in the entity, module and message, whatever its case
