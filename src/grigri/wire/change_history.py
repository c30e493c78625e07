"""A model's change history."""

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest


@frozen
class PastChange:
    time: float
    user: str
    request: str  # as the audit log names it, or the step that the controller took
    automatic: bool  # the controller did it, to carry on what the user began
    changes: tuple[str, ...]  # as in a `Plan`
    consequences: tuple[str, ...]
    omitted: int  # how many more lines it had


@frozen
class ReadHistory(ModelRequest[list[PastChange]]):
    """The newest entries that match, oldest first. An empty field matches any."""

    entity: str = ""  # an application, a unit or a machine, which may be gone
    user: str = ""
    since: float = 0
    limit: int = 100
