"""Every command, and where it lives. A command's module is imported only when it is needed."""

from __future__ import annotations

from grigri.cli.command import Command
from grigri.cli.parsing import nearest
from grigri.domain.errors import NotFound, Unsupported, quoted

# name: "module.function" under grigri.cli.commands, then the command's aliases.
COMMANDS = {
    "actions": "actions.actions list-actions",
    "add-cloud": "clouds.add_cloud",
    "add-credential": "credentials.add_credential",
    "add-image": "images.add_image",
    "add-machine": "machines.add_machine",
    "add-model": "models.add_model",
    "add-secret": "secrets.add_secret",
    "add-space": "spaces.add_space",
    "add-ssh-key": "ssh_keys.add_ssh_key",
    "add-storage": "storage.add_storage",
    "add-unit": "applications.add_unit",
    "add-user": "users.add_user",
    "attach-resource": "resources.attach_resource",
    "attach-storage": "storage.attach_storage",
    "audit": "machines.audit",
    "audit-log": "access.audit_log",
    "autoload-credentials": "autoload.autoload_credentials",
    "bind": "spaces.bind",
    "bootstrap": "bootstrap.bootstrap",
    "cancel-task": "operations.cancel_task",
    "change-user-password": "users.change_user_password",
    "charm-resources": "resources.charm_resources list-charm-resources",
    "clouds": "clouds.clouds list-clouds",
    "completion": "completion.completion",
    "config": "config.config",
    "constraints": "constraints.constraints",
    "consume": "offers.consume",
    "controller-config": "config.controller_config",
    "controllers": "controllers.controllers list-controllers",
    "create-backup": "backups.create_backup",
    "create-storage-pool": "storage_pools.create_storage_pool",
    "credentials": "credentials.credentials list-credentials",
    "dashboard": "dashboard.dashboard",
    "debug-hooks": "debug_hooks.debug_hooks debug-hook",
    "debug-log": "logs.debug_log",
    "default-credential": "credentials.default_credential set-default-credentials",
    "default-region": "clouds.default_region set-default-region",
    "deploy": "deploy.deploy",
    "destroy-controller": "teardown.destroy_controller",
    "destroy-model": "teardown.destroy_model",
    "detach-storage": "storage.detach_storage",
    "diff-bundle": "bundles.diff_bundle",
    "disable-command": "disabled_commands.disable_command",
    "disable-user": "users.disable_user",
    "disabled-commands": "disabled_commands.disabled_commands list-disabled-commands",
    "download": "charmhub.download",
    "enable-command": "disabled_commands.enable_command",
    "enable-destroy-controller": "disabled_commands.enable_destroy_controller",
    "enable-ha": "ha.enable_ha",
    "enable-user": "users.enable_user",
    "exec": "tasks.exec_command",
    "export-bundle": "bundles.export_bundle",
    "expose": "exposure.expose",
    "find": "charmhub.find",
    "find-offers": "offers.find_offers",
    "grant": "access.grant",
    "grant-cloud": "access.grant_cloud",
    "grant-secret": "secrets.grant_secret",
    "help": "about.show_help",
    "images": "images.images list-images",
    "import-ssh-key": "ssh_keys.import_ssh_key",
    "info": "charmhub.info",
    "integrate": "relations.integrate relate",
    "juju-shim": "shim.juju_shim",
    "kill-controller": "teardown.kill_controller",
    "login": "logins.login",
    "logout": "logins.logout",
    "machines": "status.machines list-machines",
    "model-config": "config.model_config",
    "model-constraints": "constraints.model_constraints",
    "model-defaults": "config.model_defaults model-default",
    "models": "models.models list-models",
    "move-to-space": "spaces.move_to_space",
    "offer": "offers.offer",
    "offers": "offers.offers list-offers",
    "operations": "operations.operations list-operations",
    "pack": "pack.pack",
    "payloads": "payloads.payloads list-payloads",
    "refresh": "refresh.refresh",
    "regions": "clouds.regions list-regions",
    "register": "logins.register",
    "reload-spaces": "spaces.reload_spaces",
    "remove-application": "applications.remove_application",
    "remove-cloud": "clouds.remove_cloud",
    "remove-credential": "credentials.remove_credential",
    "remove-image": "images.remove_image",
    "remove-machine": "machines.remove_machine",
    "remove-offer": "offers.remove_offer",
    "remove-relation": "relations.remove_relation",
    "remove-saas": "offers.remove_saas",
    "remove-secret": "secrets.remove_secret",
    "remove-space": "spaces.remove_space",
    "remove-ssh-key": "ssh_keys.remove_ssh_key",
    "remove-storage": "storage.remove_storage",
    "remove-storage-pool": "storage_pools.remove_storage_pool",
    "remove-unit": "applications.remove_unit",
    "remove-user": "users.remove_user",
    "rename-space": "spaces.rename_space",
    "resolved": "applications.resolved resolve",
    "resources": "resources.resources list-resources",
    "restore-backup": "backups.restore_backup",
    "resume-relation": "relations.resume_relation",
    "retry-provisioning": "machines.retry_provisioning",
    "revoke": "access.revoke",
    "revoke-cloud": "access.revoke_cloud",
    "revoke-secret": "secrets.revoke_secret",
    "run": "actions.run",
    "scp": "ssh.scp",
    "secrets": "secrets.secrets list-secrets",
    "set-constraints": "constraints.set_constraints",
    "set-model-constraints": "constraints.set_model_constraints",
    "show-action": "actions.show_action",
    "show-application": "details.show_application",
    "show-cloud": "clouds.show_cloud",
    "show-controller": "controllers.show_controller",
    "show-credential": "credentials.show_credential show-credentials",
    "show-machine": "status.show_machine",
    "show-model": "models.show_model",
    "show-offer": "offers.show_offer",
    "show-operation": "operations.show_operation",
    "show-secret": "secrets.show_secret",
    "show-space": "spaces.show_space",
    "show-status-log": "details.show_status_log",
    "show-storage": "storage.show_storage",
    "show-task": "operations.show_task",
    "show-unit": "details.show_unit",
    "show-user": "users.show_user",
    "spaces": "spaces.spaces list-spaces",
    "ssh": "ssh.ssh",
    "ssh-keys": "ssh_keys.ssh_keys list-ssh-keys",
    "status": "status.status",
    "storage": "storage.storage list-storage",
    "storage-pools": "storage_pools.storage_pools list-storage-pools",
    "subnets": "spaces.subnets list-subnets",
    "suspend-relation": "relations.suspend_relation",
    "switch": "models.switch_to",
    "trust": "exposure.trust",
    "unexpose": "exposure.unexpose",
    "unregister": "logins.unregister",
    "update-cloud": "clouds.update_cloud",
    "update-credential": "credentials.update_credential update-credentials",
    "update-secret": "secrets.update_secret",
    "update-storage-pool": "storage_pools.update_storage_pool",
    "upgrade-controller": "upgrades.upgrade_controller",
    "upgrade-model": "upgrades.upgrade_model",
    "users": "users.users list-users",
    "version": "about.version",
    "wait": "wait.wait",
    "whoami": "logins.whoami",
    "why": "why.why",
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
