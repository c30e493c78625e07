"""Reading a model's change history."""

from grigri.domain.access import stored_user_name
from grigri.domain.errors import Invalid, quoted
from grigri.domain.names import is_application, is_machine, is_unit
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import check_was_known
from grigri.store.filters import Condition
from grigri.store.records.change_history import ChangeEntry
from grigri.store.tables import columns
from grigri.wire.change_history import PastChange, ReadHistory

_WITHHELD = "set a user's access (shown to admins)"


@route(access="read", writes=False)
def read_history(model: ModelScope, request: ReadHistory) -> list[PastChange]:
    if request.limit < 1:
        raise Invalid("the limit must be at least 1")
    newest_first = [columns(ChangeEntry).position.desc()]
    found = model.find(ChangeEntry, *_conditions(request), order=newest_first, limit=request.limit)
    if request.entity and not found:
        check_was_known(model, request.entity)
    return [_past_change(entry, is_admin=model.level == "admin") for entry in reversed(found)]


def _conditions(request: ReadHistory) -> list[Condition]:
    entry, name = columns(ChangeEntry), request.entity
    conditions = [entry.time >= request.since]
    if request.user:
        conditions.append(entry.user == stored_user_name(request.user))
    if name:
        if not (is_application(name) or is_unit(name) or is_machine(name)):
            raise Invalid(
                f"{quoted(name)} is not the name of an application, a unit or a machine",
                cure="write it like mysql, mysql/0 or 3",
            )
        conditions.append(entry.subjects.contains(f" {name} "))
    return conditions


def _past_change(entry: ChangeEntry, *, is_admin: bool) -> PastChange:
    lines = entry.lines
    withheld = () if is_admin else lines.about_access
    changes = (_WITHHELD if n in withheld else text for n, text in enumerate(lines.changes))
    return PastChange(
        time=entry.time,
        user=entry.user,
        request=entry.request,
        automatic=entry.automatic,
        changes=tuple(changes),
        consequences=lines.consequences,
        omitted=lines.omitted,
    )
