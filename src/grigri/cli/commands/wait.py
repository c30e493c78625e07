"""wait: return when the model has settled."""

from grigri.cli.command import MODEL, Arguments, Command, duration
from grigri.client import Client, waiting
from grigri.domain.flags import Flag


@Command(
    "[<application, unit or machine>...]",
    MODEL,
    Flag("for", "A workload status to wait for too, such as active", read=waiting.workload_state),
    Flag("timeout", "How long to wait (default 5m)", read=duration, default=300.0),
)
def wait(args: Arguments) -> None:
    """Wait until machines have started, agents are idle and no hook is due.

    It waits for the whole model unless parts are named. It fails at once, with the cause, when
    one of them is in error. With --for, each application and unit must also have that status.

    Examples:
        grigri deploy ./web && grigri wait
        grigri wait web db/0 --timeout 10m
        grigri wait --for active
    """
    with Client.for_model(args.model) as client:
        waiting.wait(client, *args.words, timeout=args.timeout, status=getattr(args, "for"))
