"""The snapshot that a chaos test starts from, goes back to and removes, however the test ends.

Its name is fixed, so that a model has one test at a time, and the next sees what a killed one left.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from grigri.cli.signals import uninterrupted
from grigri.cli.terminal import terminal
from grigri.client import Client, waiting
from grigri.client.snapshots import await_job, list_snapshots, remove_snapshot
from grigri.domain.errors import Conflict, GrigriError
from grigri.wire.model_snapshots import (
    AWAIT_SETTLED,
    CreateSnapshot,
    RestoreSnapshot,
    SnapshotChange,
)

NAME = "before-chaos"
_MOST_WAITS = 3
_PUT_BACK = f"run 'grigri restore-snapshot {NAME}' and then 'grigri remove-snapshot {NAME}'"


def check_none_is_left(client: Client) -> None:
    """To restore it unasked would lose whatever was done to the model since."""
    if _is_saved(client):
        raise Conflict(
            f'the model has the snapshot "{NAME}", so chaos is running on it or was killed',
            cure=f"to put the model back as that run found it, {_PUT_BACK}",
        )


def check_can_be_taken(client: Client, timeout: float) -> None:
    """Of a settled model, before any hook is fired on one that could not be put back."""
    _once_settled(client, timeout, partial(client.plan, CreateSnapshot(NAME)))


def _once_settled(client: Client, timeout: float, ask: Callable[[], object]) -> None:
    """A model that has just settled may stir again by itself, as for update-status."""
    for _ in range(_MOST_WAITS):
        try:
            ask()
        except Conflict as refusal:
            if refusal.cure != AWAIT_SETTLED:
                raise
            waiting.wait(client, timeout=timeout)
        else:
            return
    ask()


def _is_saved(client: Client) -> bool:
    found = (each for each in list_snapshots(client) if each.name == NAME)
    return any(each.model_exists and each.state != "failed" for each in found)


class Checkpoint:
    def __init__(self, client: Client, timeout: float) -> None:
        self._client = client
        self._timeout = timeout
        self._change: SnapshotChange | None = None  # the latest that was asked for

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The block begins as the machines boot again."""
        try:
            _once_settled(self._client, self._timeout, self._create)
            self._await_change()
            yield
        finally:
            if self._change:
                with uninterrupted():
                    self._put_back()
                self._await_reboot()

    def restore(self) -> None:
        """Return once the model has settled."""
        self._begin_again()
        waiting.wait(self._client, timeout=self._timeout)

    def _create(self) -> None:
        with uninterrupted():
            self._change = self._client.call(CreateSnapshot(NAME))
        for warning in self._change.warnings:
            terminal.warn(warning)

    def _begin_again(self) -> None:
        with uninterrupted():
            self._change = self._client.call(RestoreSnapshot(NAME, self._client.model))
        self._await_change()

    def _await_change(self) -> None:
        if self._change:
            await_job(self._client, self._change, self._timeout)

    def _put_back(self) -> None:
        try:
            terminal.note("Putting the model back")
        except OSError:  # The terminal or the pipe has gone, which may be why the test ends.
            terminal.quiet = True
        self._client.close()  # An interrupt may have left a reply unread.
        try:
            with suppress(waiting.Failed):
                self._await_change()
            if _is_saved(self._client):
                self._begin_again()
            remove_snapshot(self._client, NAME, timeout=self._timeout)
        except GrigriError as error:
            cause = f"cannot put the model back: {error.cause}"
            raise GrigriError(cause, cure=_PUT_BACK) from error

    def _await_reboot(self) -> None:
        """Ctrl-C may end this, as nothing is left to undo and a charm may hang at boot."""
        try:
            waiting.wait(self._client, timeout=self._timeout)
        except (waiting.Failed, waiting.TimedOut) as error:
            terminal.warn(f"the model is back, but has not settled after its reboot: {error}")
