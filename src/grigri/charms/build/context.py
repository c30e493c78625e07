"""What a build asks of the program that runs it."""

from collections.abc import Callable
from pathlib import Path

from grigri.domain.bases import Base
from grigri.domain.frozen import frozen

Progress = Callable[[str], None]
BaseRoot = Callable[[Base], Path | None]


@frozen
class Context:
    cache: Path
    progress: Progress
    warn: Progress
    base_root: BaseRoot  # the root folder of a base's image; called only if a sandbox is needed
    store_url: Callable[[], str]  # called only if a charm library is missing
