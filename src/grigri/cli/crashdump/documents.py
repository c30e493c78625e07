"""What a crash dump takes from the controller, under the names that juju-crashdump gives it."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, replace
from functools import partial

from grigri.cli.render.hook_runs import hook_document
from grigri.cli.render.relation_data import unit_document
from grigri.cli.render.times import date_and_time, format_times, log_time
from grigri.client import Client
from grigri.client.hook_runs import HookFeed
from grigri.domain.documents import Json
from grigri.domain.status import MAX_MESSAGE_LENGTH
from grigri.wire.details import ShowStatusLog, ShowUnit
from grigri.wire.documents import GetConfig
from grigri.wire.models import GetModelConfig
from grigri.wire.snapshot import ModelSnapshot
from grigri.wire.status import ReadLog
from grigri.wire.status_document import machine_document, status_document
from grigri.wire.why import Why

ADDONS = ("config", "juju-show-unit", "juju-show-status-log", "juju-show-machine")

_MOST_EVENTS = 2000
_SHORTEST_LINE = 50


def documents(
    client: Client, snapshot: ModelSnapshot, addons: Collection[str]
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each one's name, and what reads it."""

    def status_log(unit: str) -> list[Json]:
        past = client.call(ShowStatusLog(unit, ("juju-unit", "workload"), _MOST_EVENTS))
        return [_dated(asdict(each)) for each in past]

    def machine(name: str) -> Json:
        return _dated(machine_document(snapshot, snapshot.machines[name]))

    yield "juju_status.yaml", lambda: _dated(status_document(snapshot))
    yield "why.yaml", lambda: asdict(client.call(Why()))
    yield "events.yaml", lambda: [*map(hook_document, HookFeed(client, (), _MOST_EVENTS).read())]
    yield (
        "model_config.yaml",
        lambda: {name: asdict(each) for name, each in client.call(GetModelConfig()).items()},
    )
    readers: dict[str, tuple[Collection[str], Callable[[str], object]]] = {
        "config": (snapshot.applications, lambda name: client.call(GetConfig(name))),
        "juju-show-unit": (snapshot.units, lambda name: _unit(client, name)),
        "juju-show-status-log": (snapshot.units, status_log),
        "juju-show-machine": (snapshot.machines, machine),
    }
    for addon, (names, read) in readers.items():
        for name in names if addon in addons else ():
            yield f"{addon}/{name.replace('/', '_')}.yaml", partial(read, name)


def _unit(client: Client, name: str) -> Json:
    return unit_document(client.call(ShowUnit(name)), "yaml")


def _dated(document: Json) -> Json:
    return format_times(document, partial(date_and_time, utc=True))


def debug_log(client: Client, most_bytes: int) -> str:
    """Its newest messages. The parts of a long one are joined, as a secret may span two."""
    request = ReadLog(last=most_bytes // _SHORTEST_LINE)
    lines: deque[str] = deque()
    size, unfinished, has_more = 0, "", True
    while has_more:
        page = client.call(request)
        for each in page.records:
            moment = log_time(each.time, utc=True, date=True, milliseconds=True)
            start = f"{each.entity}: {moment} {each.level} {each.module} "
            if lines and start == unfinished:
                start = lines.pop()
                size -= len(start.encode()) + 1
            else:
                unfinished = start
            if len(each.message) < MAX_MESSAGE_LENGTH:
                unfinished = ""
            lines.append(start + each.message)
            size += len(lines[-1].encode()) + 1
            while size > most_bytes and lines:
                size -= len(lines.popleft().encode()) + 1
        request, has_more = replace(request, after=page.cursor, last=None), page.more
    return "".join(f"{line}\n" for line in lines)
