"""Storing an entry. Each is bounded, and a model's oldest go as new ones come."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from grigri.domain.names import application_of, is_application, is_machine, is_unit
from grigri.operations.dry_run.formatters import AccessLine
from grigri.operations.dry_run.lines import Line
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Application, Unit
from grigri.store.records.change_history import ChangeEntry, ChangeLines
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation
from grigri.store.tables import columns

MAX_LINES = 500
MAX_LINE_LENGTH = 1000
MAX_HISTORY_BYTES = 16 * 2**20
_ROW_OVERHEAD = 100
# By these fields, a record of any kind says which application, unit or machine it belongs to.
_OWNER_FIELDS = ("application", "unit", "principal", "receiver", "subject", "machine", "parent")


def add_entry(
    model: ModelTransaction,
    user: str,
    request: str,
    changes: Sequence[Line],
    consequences: Sequence[Line] = (),
    *,
    automatic: bool = False,
) -> None:
    lines, subjects = _stored(changes, consequences), _subjects([*changes, *consequences])
    size = len(msgspec.json.encode(lines)) + len(subjects) + _ROW_OVERHEAD
    position = model.next_number("change-history", size)
    if (oldest := position + size - MAX_HISTORY_BYTES) > 0:
        model.delete_where(ChangeEntry, columns(ChangeEntry).position < oldest)
    model.insert(ChangeEntry(position, model.now, user, request, automatic, subjects, lines))


def _stored(changes: Sequence[Line], consequences: Sequence[Line]) -> ChangeLines:
    said = {line.text: line for line in changes}
    news = {line.text: line for line in consequences if line.text not in said}
    kept = _fair_share([*said.values(), *news.values()])
    first, then = ([text for text in texts if text in kept] for texts in (said, news))
    return ChangeLines(
        tuple(map(_clipped, first)),
        tuple(map(_clipped, then)),
        omitted=len(said) + len(news) - len(kept),
        about_access=tuple(n for n, text in enumerate(first) if isinstance(text, AccessLine)),
    )


def _fair_share(lines: Sequence[Line]) -> set[str]:
    """The first of each kind of record, so that a thousand machines push out no setting."""
    seen, ranks = Counter[type](), {}
    for line in lines:
        kind = type(line.new or line.old)
        seen[kind] += 1
        ranks[line.text] = seen[kind]
    return set(sorted(ranks, key=ranks.__getitem__)[:MAX_LINES])


def _clipped(text: str) -> str:
    return str(text) if len(text) <= MAX_LINE_LENGTH else f"{text[: MAX_LINE_LENGTH - 1]}…"


def _subjects(lines: Sequence[Line]) -> str:
    """Those of omitted lines too. A unit stands for its application as well."""
    records = (record for line in lines for record in (line.old, line.new) if record)
    names = {name for record in records for name in _names_in(record) if name}
    units = set(filter(is_unit, names))
    others = {name for name in names - units if is_application(name) or is_machine(name)}
    return f" {' '.join(sorted(units | set(map(application_of, units)) | others))} "


def _names_in(record: object) -> Iterator[str | None]:
    if isinstance(record, Application | Unit):
        yield record.name
    elif isinstance(record, Machine):
        yield record.id
    elif isinstance(record, Relation):
        yield from (end.partition(":")[0] for end in record.key.split())
    yield from map(vars(record).get, _OWNER_FIELDS)
