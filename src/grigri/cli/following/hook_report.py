"""What `refresh --watch` says after a save: each hook as it ends, and then the outcome."""

from grigri.cli.render.hook_runs import HookTable
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.hook_runs import HookFeed
from grigri.wire.status import AwaitSettled


class HookReport:
    """Made before the refresh that it follows. It never waits, so no hook holds up a save."""

    def __init__(self, client: Client, application: str) -> None:
        self._client = client
        self._application = application
        self._feed = HookFeed(client, [application])
        self._table = HookTable()
        self._question = AwaitSettled((application,))
        # A unit stays in its earlier error until it has tried the new charm.
        self._stale = set(client.call(self._question).failures)
        self._told: set[str] = set()

    def update(self) -> bool:
        """Gives whether more may come, as it may from a failed hook that is retried."""
        progress = self._client.call(self._question)  # First: by then its hooks are in the feed.
        events = self._feed.read()
        if events:
            terminal.write(self._table.lines(events))
        failed = tuple(f"{each.unit}: " for each in events if each.run.failure)
        self._stale = {line for line in self._stale if not line.startswith(failed)}
        for line in progress.failures:
            if line not in self._stale | self._told:
                terminal.warn(line, repeat=True)
                self._told.add(line)
        if progress.pending:
            terminal.progress(f"Waiting for {'; '.join(progress.pending)}")
        elif progress.failures:
            terminal.end_progress()
        else:
            terminal.note(f'"{self._application}" has settled')
        return bool(progress.pending or progress.failures)
