"""What may be asked about users, their access, and the commands that are disabled."""

from grigri.controller.route import routes
from grigri.operations.access import audit_log, grants, logins, users
from grigri.operations.models import disabled_commands

ROUTES = [
    *routes("anyone", logins.register, writes=True, command_set=None),
    *routes("login", users.list_users, users.show_user, writes=False),
    *routes("login", logins.log_in, logins.log_out, writes=True, command_set=None),
    *routes("login", logins.set_password, writes=True),
    *routes(
        "superuser", audit_log.read_audit_log, disabled_commands.list_protected_models, writes=False
    ),
    *routes(
        "superuser",
        logins.reset_password,
        users.add_user,
        users.disable_user,
        users.enable_user,
        users.remove_user,
        writes=True,
    ),
    # Access can be taken away, and commands enabled, whatever is disabled.
    *routes(
        "superuser",
        disabled_commands.enable_destroy_controller,
        grants.grant_controller,
        grants.revoke_controller,
        writes=True,
        command_set=None,
    ),
    *routes("admin", grants.grant_model, grants.revoke_model, writes=True, command_set=None),
    *routes(
        "login",
        grants.grant_clouds,
        grants.grant_offers,
        grants.revoke_clouds,
        grants.revoke_offers,
        writes=True,
        command_set=None,
    ),
    *routes("read", disabled_commands.list_disabled_commands, writes=False),
    *routes(
        "write",
        disabled_commands.disable_commands,
        disabled_commands.enable_commands,
        writes=True,
        command_set=None,
    ),
]
