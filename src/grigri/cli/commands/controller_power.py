"""stop-controller and start-controller."""

from grigri.cli.command import CONTROLLER, Arguments, Command, duration
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.config.targets import choose_controller
from grigri.client.systemd_service import SystemdService
from grigri.domain.errors import Misuse, Unavailable
from grigri.domain.flags import Flag, switch
from grigri.installer import stopping

_DISABLE = switch("disable-service", "Remove the systemd service that starts it at boot")


@Command(
    "[<controller name>]",
    CONTROLLER,
    switch("keep-machines", "Leave its local machines running"),
    Flag(
        "timeout t",
        "The longest wait for running hooks (default 1m)",
        read=duration,
        default=stopping.HOOK_SECONDS,
    ),
    _DISABLE,
)
def stop_controller(args: Arguments) -> None:
    """Stop a controller on this host, and shut down its local machines.

    It first waits for their running hooks and actions. It stays stopped, even across a reboot,
    until start-controller. Machines on other clouds keep running.

    Examples:
        grigri stop-controller
        grigri stop-controller dev --keep-machines
    """
    name, folder = _chosen(args, "stop")
    if args.timeout and not args.keep_machines:
        for unit in stopping.await_hooks(folder, args.timeout, terminal.progress):
            terminal.warn(f"{unit} is still running a hook or an action, which is cut off")
    terminal.progress("Stopping the controller" + " and its machines" * (not args.keep_machines))
    for warning in stopping.stop(folder, keep_machines=args.keep_machines):
        terminal.warn(warning)
    if args.disable_service:
        SystemdService(folder).disable()
    terminal.note(f"Stopped controller \"{name}\"; 'grigri start-controller {name}' starts it")


@Command(
    "[<controller name>]",
    CONTROLLER,
    switch("enable-service", "Have systemd start it at boot, and shut its machines down cleanly"),
    _DISABLE,
)
def start_controller(args: Arguments) -> None:
    """Start a controller on this host, and boot its local machines.

    A machine that stop-machine stopped stays so. The service can be enabled or disabled while the
    controller runs, and its machines are not disturbed.

    Examples:
        grigri start-controller
        grigri start-controller dev --enable-service
    """
    if args.enable_service and args.disable_service:
        raise Misuse("--enable-service and --disable-service cannot both be specified")
    name, folder = _chosen(args, "start")
    service = SystemdService(folder)
    if args.disable_service:
        service.disable()
    terminal.progress("Starting the controller and its machines")
    if failures := stopping.start(folder, enable_service=args.enable_service):
        raise Unavailable(
            f'controller "{name}" is running, but grigri {"; ".join(failures)}',
            cure=f"fix that, run 'grigri stop-controller {name} --keep-machines', and try again",
        )
    terminal.note(f'Controller "{name}" is running' + f", as {service.unit}" * service.is_enabled)


def _chosen(args: Arguments, verb: str) -> tuple[str, str]:
    """The controller's name and folder."""
    if args.words and args.controller not in (None, "", args.words[0]):
        raise Misuse("two controllers are named", cure="leave out --controller")
    files = ClientFiles()
    name = choose_controller(files, args.word(0) or args.controller)
    return name, stopping.folder_on_this_host(files, name, verb)
