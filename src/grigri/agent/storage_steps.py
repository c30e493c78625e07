"""Which storage steps are due. No I/O."""

from collections.abc import Collection, Iterator

from grigri.agent.hook import Step
from grigri.wire.view import UnitView


def storage_steps(attached: Collection[str], unit: UnitView, *, installed: bool) -> Iterator[Step]:
    """`attached` holds the storage whose attached hook has run, and whose detaching has not."""
    del attached, unit, installed
    yield from ()
