"""Hook runs, as lines that can be written one at a time."""

from collections.abc import Sequence

from grigri.cli.render.text import one_line
from grigri.cli.render.times import log_time
from grigri.client.hook_runs import HookEvent
from grigri.domain.documents import Json

_HEADERS = ("Time", "Unit", "Hook", "Duration", "Result", "Cause")


class HookTable:
    """A table whose rows come in batches. A column only ever grows."""

    def __init__(self, *, utc: bool = False) -> None:
        self._utc = utc
        self._widths = [0, 10, 24, 0, 0, 0]
        self._headers = [_HEADERS]

    def lines(self, events: Sequence[HookEvent]) -> str:
        if not events:
            return ""
        rows, self._headers = [*self._headers, *map(self._row, events)], []
        columns = zip(self._widths, *rows, strict=True)
        self._widths = [max(width, *map(len, cells)) for width, *cells in columns]
        return "".join("  ".join(map(str.ljust, row, self._widths)).rstrip() + "\n" for row in rows)

    def _row(self, event: HookEvent) -> tuple[str, str, str, str, str, str]:
        run = event.run
        return (
            log_time(event.time, utc=self._utc, date=False, milliseconds=False),
            event.unit,
            one_line(run.name),
            "" if run.seconds is None else f"{run.seconds:.2f}s",
            run.result,
            one_line(run.cause + (run.failure and f" ({run.failure})")),
        )


def hook_document(event: HookEvent) -> Json:
    run, moment = event.run, log_time(event.time, utc=True, date=True, milliseconds=True)
    return {
        "time": moment.replace(" ", "T") + "Z",
        "unit": event.unit,
        "hook": run.name,
        "cause": run.cause,
        "duration": run.seconds and round(run.seconds, 3),
        "result": run.result,
        "error": run.failure,
    }
