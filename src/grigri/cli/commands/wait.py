"""wait: return when the model has settled."""

import time

from grigri.cli.command import MODEL, Arguments, Command, Flag, duration
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError
from grigri.wire.status import AwaitSettled, Progress

_SHOWN_EVERY = 0.5
_ASK_WHY = "'grigri why' says more"


@Command(
    "[<application, unit or machine>...]",
    MODEL,
    Flag("timeout", "How long to wait (default 5m)", read=duration, default=300.0),
)
def wait(args: Arguments) -> None:
    """Wait until machines have started, agents are idle and no hook is due.

    It waits for the whole model unless parts are named. It fails at once, with the cause, when
    one of them is in error.

    Examples:
        grigri deploy ./web && grigri wait
        grigri wait web db/0 --timeout 10m
    """
    deadline = time.monotonic() + args.timeout
    names = tuple(args.words)
    with Client.for_model(args.model) as client:
        progress = client.call(AwaitSettled(names))
        while progress.pending and not progress.failures:
            pending = "; ".join(progress.pending)
            if (left := deadline - time.monotonic()) <= 0:
                raise GrigriError(
                    f"timed out after {args.timeout:g}s waiting for {pending}", cure=_ASK_WHY
                )
            terminal.progress(f"Waiting for {pending}")
            progress = next_progress(client, names, left)
    if progress.failures:
        raise GrigriError("; ".join(progress.failures), cure=_ASK_WHY)


def next_progress(client: Client, names: tuple[str, ...], seconds: float) -> Progress:
    """The model's progress as soon as it has settled or failed, or else in a moment."""
    return client.call(AwaitSettled(names, wait=min(seconds, _SHOWN_EVERY)))
