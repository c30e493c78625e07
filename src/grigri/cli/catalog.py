"""Every command, and where it lives. A command's module is imported only when it is needed."""

from __future__ import annotations

from grigri.cli.command import Command
from grigri.cli.parsing import nearest
from grigri.domain.errors import NotFound, Unsupported, quoted

# name: "module.function" under grigri.cli.commands, then the command's aliases.
COMMANDS = {
    "add-cloud": "clouds.add_cloud",
    "add-credential": "credentials.add_credential",
    "add-image": "images.add_image",
    "add-machine": "machines.add_machine",
    "add-model": "models.add_model",
    "add-ssh-key": "ssh_keys.add_ssh_key",
    "add-unit": "applications.add_unit",
    "audit": "machines.audit",
    "bootstrap": "bootstrap.bootstrap",
    "clouds": "clouds.clouds list-clouds",
    "config": "config.config",
    "constraints": "constraints.constraints",
    "controllers": "controllers.controllers list-controllers",
    "credentials": "credentials.credentials list-credentials",
    "debug-log": "logs.debug_log",
    "default-credential": "credentials.default_credential set-default-credentials",
    "default-region": "clouds.default_region set-default-region",
    "deploy": "deploy.deploy",
    "destroy-controller": "teardown.destroy_controller",
    "destroy-model": "teardown.destroy_model",
    "exec": "tasks.exec_command",
    "help": "about.show_help",
    "images": "images.images list-images",
    "import-ssh-key": "ssh_keys.import_ssh_key",
    "integrate": "relations.integrate relate",
    "kill-controller": "teardown.kill_controller",
    "machines": "status.machines list-machines",
    "model-config": "config.model_config",
    "model-constraints": "constraints.model_constraints",
    "model-defaults": "config.model_defaults model-default",
    "models": "models.models list-models",
    "pack": "deploy.pack",
    "regions": "clouds.regions list-regions",
    "remove-application": "applications.remove_application",
    "remove-cloud": "clouds.remove_cloud",
    "remove-credential": "credentials.remove_credential",
    "remove-image": "images.remove_image",
    "remove-machine": "machines.remove_machine",
    "remove-relation": "relations.remove_relation",
    "remove-ssh-key": "ssh_keys.remove_ssh_key",
    "remove-unit": "applications.remove_unit",
    "resolved": "applications.resolved resolve",
    "retry-provisioning": "machines.retry_provisioning",
    "scp": "ssh.scp",
    "set-constraints": "constraints.set_constraints",
    "set-model-constraints": "constraints.set_model_constraints",
    "show-application": "details.show_application",
    "show-cloud": "clouds.show_cloud",
    "show-controller": "controllers.show_controller",
    "show-credential": "credentials.show_credential show-credentials",
    "show-machine": "status.show_machine",
    "show-model": "models.show_model",
    "show-status-log": "details.show_status_log",
    "show-unit": "details.show_unit",
    "ssh": "ssh.ssh",
    "ssh-keys": "ssh_keys.ssh_keys list-ssh-keys",
    "status": "status.status",
    "switch": "models.switch_to",
    "update-cloud": "clouds.update_cloud",
    "update-credential": "credentials.update_credential update-credentials",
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
