"""Commands that are suggested to a user, made to act on the model that the user named."""

import re
import shlex
from collections.abc import Callable

ON_CONTROLLER = "grigri enable-ha"  # It takes the model's controller, and not the model.
_QUOTED_COMMAND = r"'(grigri [^']+)'"


def in_model(command: str, model: str | None) -> str:
    """One that names a model already gets only the controller."""
    if not model or not command.startswith("grigri "):
        return command
    controller, colon, _ = model.rpartition(":")
    if command == ON_CONTROLLER:
        return f"{command} -c {shlex.quote(controller)}" if controller else command
    command, dashes, words = command.partition(" -- ")
    start, flag, rest = command.partition(" -m ")
    other, space, rest = rest.partition(" ")
    if flag:
        model = other if ":" in other else controller + colon + other
    return f"{start} -m {shlex.quote(model)}{space}{rest}{dashes}{words}"


def prose_in_model(
    prose: str, model: str | None, only: Callable[[str], bool] = lambda _command: True
) -> str:
    """The same, for each 'grigri …' in a text."""

    def rewrite(found: re.Match[str]) -> str:
        return f"'{in_model(found[1], model)}'" if only(found[1]) else found[0]

    return re.sub(_QUOTED_COMMAND, rewrite, prose)


def unbroken(prose: str) -> str:
    """With no-break spaces in each 'grigri …', for a wrap to leave them whole."""
    return re.sub(_QUOTED_COMMAND, lambda found: found[0].replace(" ", "\xa0"), prose)
