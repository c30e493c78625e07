"""Each command has --dry-run, or is listed here as having no use for it."""

from grigri.cli import catalog
from grigri.cli.command import DRY_RUN

# They only read, or they change the client, a controller or a cloud.
WITHOUT = """
actions add-cloud add-credential add-image add-user audit-log autoload-credentials bootstrap
change-user-password charm-resources clouds completion constraints controller-config controllers
create-backup credentials dashboard debug-hooks debug-log default-credential default-region
diff-bundle disable-user disabled-commands download enable-destroy-controller
enable-ha enable-user export-bundle find find-offers grant-cloud help images info juju-shim
kill-controller login logout machines model-constraints model-defaults models offers operations
pack payloads regions register reload-spaces remove-cloud remove-credential remove-image
remove-user resources
restore-backup revoke-cloud scp secrets show-action show-application show-cloud show-controller
show-credential show-machine show-model show-offer show-operation show-secret show-space
show-status-log show-storage show-task show-unit show-user spaces ssh ssh-keys status storage
storage-pools subnets switch unregister update-cloud update-credential users version wait whoami
why
"""


def test_every_command_has_a_dry_run_or_is_known_to_have_none():
    lacking = {name for name in catalog.COMMANDS if DRY_RUN not in catalog.load(name).flags}
    assert lacking == set(WITHOUT.split())
