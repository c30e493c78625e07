"""The instances that a cloud has agreed to release, and that its listings may still show."""

import time
from collections.abc import Container


class RecentReleases:
    def __init__(self, lag_seconds: float) -> None:
        self.lag_seconds = lag_seconds  # for how long a listing may be behind a release
        self._times: dict[str, float] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._times

    def __len__(self) -> int:
        return len(self._times)

    def add(self, name: str) -> None:
        self._times[name] = time.monotonic()

    def is_within_lag(self, name: str) -> bool:
        released = self._times.get(name)
        return released is not None and time.monotonic() < released + self.lag_seconds

    def forget_old(self, still_listed: Container[str] = ()) -> None:
        for name in self._times.copy():
            if name not in still_listed and not self.is_within_lag(name):
                self._times.pop(name, None)
