"""Every command, and where it lives. A command's module is imported only when it is needed."""

from __future__ import annotations

from grigri.cli.command import Command
from grigri.cli.parsing import nearest
from grigri.domain.errors import NotFound, Unsupported, quoted

# name: "module.function" under grigri.cli.commands, then the command's aliases.
COMMANDS = {
    "add-machine": "machines.add_machine",
    "add-model": "models.add_model",
    "add-unit": "applications.add_unit",
    "bootstrap": "bootstrap.bootstrap",
    "config": "config.config",
    "controllers": "controllers.controllers list-controllers",
    "debug-log": "logs.debug_log",
    "deploy": "deploy.deploy",
    "destroy-controller": "teardown.destroy_controller",
    "destroy-model": "teardown.destroy_model",
    "exec": "tasks.exec_command",
    "help": "about.show_help",
    "integrate": "relations.integrate relate",
    "kill-controller": "teardown.kill_controller",
    "machines": "status.machines list-machines",
    "model-config": "config.model_config",
    "models": "models.models list-models",
    "pack": "deploy.pack",
    "remove-application": "applications.remove_application",
    "remove-machine": "machines.remove_machine",
    "remove-relation": "relations.remove_relation",
    "remove-unit": "applications.remove_unit",
    "resolved": "applications.resolved resolve",
    "show-controller": "controllers.show_controller",
    "show-machine": "status.show_machine",
    "show-model": "models.show_model",
    "status": "status.status",
    "switch": "models.switch_to",
    "version": "about.version",
    "wait": "wait.wait",
}


def aliases(name: str) -> list[str]:
    return COMMANDS[name].split()[1:]


def canonical(word: str) -> str:
    """The name of the command that `word` names or is an alias of."""
    if word in COMMANDS:
        return word
    known = {alias: name for name in COMMANDS for alias in (name, *aliases(name))}
    if word in known:
        return known[word]
    from grigri.cli.juju_commands import JUJU_COMMANDS

    listing = "run 'grigri help commands' to list the commands"
    if word in JUJU_COMMANDS:
        raise Unsupported(f"grigri does not support Juju's command {quoted(word)}", cure=listing)
    near = nearest(word, known)
    cure = f"did you mean {quoted(near)}?" if near else listing
    raise NotFound(f"{quoted(word)} is not a grigri command", cure=cure)


def load(name: str) -> Command:
    module, _, function = COMMANDS[name].split()[0].partition(".")
    command: Command = getattr(
        __import__(f"grigri.cli.commands.{module}", fromlist=[function]), function
    )
    return command
