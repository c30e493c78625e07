"""Commands that are suggested to a user, made to act on the model that the user named."""

import re
import shlex

_QUOTED_COMMAND = r"'(grigri [^']+)'"


def in_model(command: str, model: str | None) -> str:
    """One that names a model already gets only the controller."""
    if not model or not command.startswith("grigri "):
        return command
    controller, colon, _ = model.rpartition(":")
    if command == "grigri enable-ha":  # which acts on a controller
        return f"{command} -c {shlex.quote(controller)}" if controller else command
    command, dashes, words = command.partition(" -- ")
    start, flag, other = command.partition(" -m ")
    return f"{start} -m {shlex.quote(controller + colon + other if flag else model)}{dashes}{words}"


def prose_in_model(prose: str, model: str | None) -> str:
    """The same, for each 'grigri …' in a text."""
    return re.sub(_QUOTED_COMMAND, lambda found: f"'{in_model(found[1], model)}'", prose)


def unbroken(prose: str) -> str:
    """With no-break spaces in each 'grigri …', for a wrap to leave them whole."""
    return re.sub(_QUOTED_COMMAND, lambda found: found[0].replace(" ", "\xa0"), prose)
