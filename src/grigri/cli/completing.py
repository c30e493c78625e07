"""The names that complete a command line, by its command's declaration.

A shell waits for this, so it says nothing of a failure, gives up soon, and starts no controller.
"""

import re
import shlex
import threading
from contextlib import suppress

from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS, Command
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_controller, choose_model, split_model
from grigri.domain.errors import GrigriError
from grigri.domain.flags import scan

_PATIENCE_SECONDS = 2.0
_IN_MODEL = {"application", "saas", "unit", "machine"}
_KINDS = {"controller", "model", *_IN_MODEL}
# No shell gives these characters a meaning, and every valid name is made of them.
_PLAIN = re.compile(r"[\w@.+/:-]+", re.ASCII)
_PLACEHOLDER = re.compile(r"<([^<>]+)>([^<]*)")
_CHOICES = re.compile(r"\w+(\|\w+)+")


def completions(line: str) -> tuple[str, list[str]] | None:
    """The last word of a line, and what it may become. None if it is not a name, as for a file."""
    try:
        words = _split(line)
        word, *rest = _from_command(words[1:])
        command = catalog.load(word)
        *earlier, last = scan(
            rest, (*GLOBAL_FLAGS, *command.flags), flags_end_at_word=command.flags_end_at_word
        )
    except (GrigriError, ValueError):
        return None
    flags = {item[0].key: item[2] for item in earlier if not isinstance(item, str)}
    if isinstance(last, str):
        wanted, value = _next_word(command, [w for w in earlier if isinstance(w, str)]), last
    else:
        wanted, value = last[0].completes, last[2]
    begun = value.rpartition(",")[2]
    if _CHOICES.fullmatch(wanted):
        names = wanted.split("|")
    elif kinds := _kinds(wanted):
        names = _names_in_time(kinds, begun, flags)
    else:
        return None
    before = words[-1].removesuffix(begun)  # like --unit=web/0,
    fitting = {name for name in names if name.startswith(begun) and _PLAIN.fullmatch(name)}
    return words[-1], [before + name for name in sorted(fitting)]


def _split(line: str) -> list[str]:
    """The last word may be empty, or have its quote still open."""
    for closing in ("", "'", '"'):
        with suppress(ValueError):
            *words, last = shlex.split(f"{line}.{closing}")
            return [*words, last[:-1]]
    return []


def _from_command(words: list[str]) -> list[str]:
    """Less the flags that come before its name."""
    items = scan(words, GLOBAL_FLAGS, flags_end_at_word=True)
    return [item for item in items if isinstance(item, str)]


def _next_word(command: Command, words: list[str]) -> str:
    """What the usage calls the word that follows these."""
    places = _PLACEHOLDER.findall(command.usage)
    for index, (name, after) in enumerate(places):
        # Where other words may follow a list, it is one of units, and ends with them.
        is_last = index == len(places) - 1
        takes_rest = "..." in after and (is_last or all("/" in word for word in words[index:]))
        if index == len(words) or takes_rest:
            if index and _CHOICES.fullmatch(places[index - 1][0]):
                return words[index - 1]  # as in `wait-for unit <name>`
            return command.completes.get(name, name)
        if "..." in after:
            break
    return ""


def _kinds(text: str) -> set[str]:
    """Of "unit", "model name or offer url", "application[,...]" and the like."""
    parts = re.split(", | or ", text.removesuffix("[,...]"))
    return _KINDS & {part.removeprefix("other ").removesuffix(" name") for part in parts}


def _names_in_time(kinds: set[str], begun: str, flags: dict[str, str]) -> list[str]:
    """In a thread, as no socket's timeout bounds the look-up of a host or a trickle of bytes."""
    names: list[str] = []

    def find() -> None:
        with suppress(Exception):  # The command itself will say what is wrong.
            files = ClientFiles()
            if "controller" in kinds:
                names.extend(files.controllers())
            if "model" in kinds:
                names.extend(_models(files, begun, flags.get("controller")))
            if kinds & _IN_MODEL:
                target = choose_model(files, flags.get("model"))
                with Client(files, *target, retries=False) as client:
                    found = client.call_route("list-names")
                names.extend(name for kind in kinds & _IN_MODEL for name in found[kind])

    finder = threading.Thread(target=find, daemon=True)
    finder.start()
    finder.join(_PATIENCE_SECONDS)
    return names.copy()


def _models(files: ClientFiles, begun: str, flagged: str | None) -> list[str]:
    """In the form that was begun: [controller:][owner/]model."""
    from grigri.wire.models import FindModels

    named, rest = split_model(begun)
    controller = choose_controller(files, named or flagged)
    user = files.account(controller).get("user") or "admin"
    with Client(files, controller, retries=False) as client:
        models = client.call(FindModels())
    names = (
        each.name if each.owner == user and "/" not in rest else f"{each.owner}/{each.name}"
        for each in models
    )
    return [begun.removesuffix(rest) + name for name in names]
