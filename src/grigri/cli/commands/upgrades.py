"""upgrade-controller and upgrade-model."""

from grigri.cli.command import CONTROLLER, DRY_RUN, MODEL, Arguments, Command
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_controller
from grigri.domain.errors import failing_to
from grigri.domain.flags import switch
from grigri.wire.models import ShowModel

_YES = switch("yes y", "Do not ask for confirmation")
_LACKS = "agent-stream agent-version ignore-agent-versions reset-previous-upgrade timeout"


@Command("", CONTROLLER, DRY_RUN, _YES, lacks=f"{_LACKS} build-agent")
def upgrade_controller(args: Arguments) -> None:
    """Bring a controller, and with it all its agents, to this client's version.

    It takes a backup, stops the controller, migrates its store in one transaction and starts it
    again. Workloads keep running. Each agent replaces itself once none of its hooks is running.

    Examples:
        grigri upgrade-controller --dry-run
        grigri upgrade-controller -c production
    """
    from grigri.installer import upgrading

    files = ClientFiles()
    name, own = choose_controller(files, args.controller), upgrading.own_release()
    with failing_to("upgrade the controller"):
        running = upgrading.check_upgrade(files, name)
        change = f'controller "{name}" {f"from {running} " if running else ""}to {own}'
        if args.dry_run:
            terminal.write(f"would upgrade {change}\n")
            return
        upgrading.upgrade(files, name, terminal.progress, terminal.note)
    terminal.note(f"Upgraded {change}; its agents follow by themselves")


@Command("", MODEL, DRY_RUN, _YES, lacks=_LACKS)
def upgrade_model(args: Arguments) -> None:
    """Say how a model is upgraded: its agents follow their controller by themselves."""
    with Client.for_model(args.model) as client:
        client.call(ShowModel())
    terminal.write("no upgrades available\n")
    terminal.note("Agents follow their controller's version; run 'grigri upgrade-controller'")
