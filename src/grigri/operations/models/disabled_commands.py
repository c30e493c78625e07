"""Disabling commands in a model. It guards against accidents: any writer can enable them again."""

from collections.abc import Iterator

from grigri.domain.command_sets import COMMAND_SETS, CommandSet, sets_holding
from grigri.domain.errors import Disabled, Invalid, quoted
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.models import Model
from grigri.store.transaction import Transaction
from grigri.wire.access import (
    DisableCommands,
    EnableCommands,
    EnableDestroyController,
    ListDisabledCommands,
    ListProtectedModels,
    ProtectedModel,
)
from grigri.wire.requests import Outcome

_LONGEST_MESSAGE = 1000


@route(access="write", writes=True, command_set=None)
def disable_commands(model: ModelScope, request: DisableCommands) -> Outcome:
    if len(request.message) > _LONGEST_MESSAGE:
        raise Invalid(f"the message is past the limit of {_LONGEST_MESSAGE} characters")
    model.change_model(disabled=model.record.disabled | {request.commands: request.message})
    return Outcome()


@route(access="write", writes=True, command_set=None)
def enable_commands(model: ModelScope, request: EnableCommands) -> Outcome:
    rest = {name: why for name, why in model.record.disabled.items() if name != request.commands}
    model.change_model(disabled=rest)
    return Outcome()


@route(access="superuser", writes=True, command_set=None)
def enable_destroy_controller(scope: ControllerScope, _request: EnableDestroyController) -> Outcome:
    for uuid in sorted(record.uuid for record in scope.find(Model) if record.disabled):
        scope.model(uuid).change_model(disabled={})
    return Outcome()


@route(access="read", writes=False)
def list_disabled_commands(
    model: ModelScope, _request: ListDisabledCommands
) -> dict[CommandSet, str]:
    return _disabled(model.record)


@route(access="superuser", writes=False)
def list_protected_models(
    scope: ControllerScope, _request: ListProtectedModels
) -> list[ProtectedModel]:
    return [
        ProtectedModel(record.name, record.uuid, record.owner, tuple(_disabled(record)))
        for record in sorted(scope.find(Model), key=lambda record: (record.name, record.owner))
        if record.disabled
    ]


def _disabled(record: Model) -> dict[CommandSet, str]:
    return {name: record.disabled[name] for name in COMMAND_SETS if name in record.disabled}


def require_enabled(record: Model, narrowest: CommandSet) -> None:
    for name in sets_holding(narrowest):
        if (message := record.disabled.get(name)) is not None:
            model = f"{record.owner}/{record.name}"
            reason = f": {quoted(message, _LONGEST_MESSAGE)}" if message else ""
            raise Disabled(
                f'the operation has been disabled for model "{model}"{reason}',
                cure=f"run 'grigri enable-command {name} -m {model}'",
            )


@formatter(Model, "disabled")
def format_disabled(_store: Transaction, old: Model | None, new: Model) -> Iterator[str]:
    before = old.disabled if old else {}
    for commands in sorted({*before, *new.disabled}):
        if before.get(commands) != new.disabled.get(commands):
            yield f"{'disable' if commands in new.disabled else 'enable'} commands: {commands}"
