"""upgrade-controller and upgrade-model."""

from grigri.cli.command import CONTROLLER, DRY_RUN, MODEL, Arguments, Command
from grigri.cli.render.text import one_line
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_controller
from grigri.domain.errors import GrigriError, failing_to
from grigri.domain.flags import switch
from grigri.wire.machines import AgentUpgrade, ShowAgentUpgrades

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
    """Say which of a model's agents do not yet run their controller's release.

    Agents upgrade by themselves after upgrade-controller, so this changes nothing. It exits 1 if
    one has failed to.
    """
    with Client.for_model(args.model) as client:
        found = client.call(ShowAgentUpgrades())
    if not found.outdated:
        terminal.write("no upgrades available\n")
    for agent in found.outdated:
        line = f"machine {agent.machine} runs {agent.release}: {_progress(agent)}"
        terminal.write(f"{one_line(line)}\n")
    done = found.agents - len(found.outdated)
    terminal.note(f"Agents at the controller's release, {found.release}: {done} of {found.agents}")
    if failed := [agent.machine for agent in found.outdated if agent.failure]:
        raise GrigriError(
            f"cannot upgrade the agent of machine {', '.join(failed)}",
            cure="fix the cause above, and it tries again by itself",
        )


def _progress(agent: AgentUpgrade) -> str:
    if agent.failure:
        return f"its upgrade failed: {agent.failure}"
    if not agent.up:
        return "it upgrades when its machine is up again"
    return "it waits for a hook or a task to end" if agent.waiting else "it has not upgraded yet"
