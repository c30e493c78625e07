"""A model's change history: what `history` shows."""

from dataclasses import dataclass

from grigri.store.tables import table


@dataclass(frozen=True)
class ChangeLines:
    """What a dry run would have said, as far as it fits."""

    changes: tuple[str, ...]
    consequences: tuple[str, ...] = ()
    omitted: int = 0  # how many lines did not fit
    about_access: tuple[int, ...] = ()  # the indexes of the changes that only admins may read


@table("change_entries", key="position", quiet=True)
@dataclass(frozen=True)
class ChangeEntry:
    position: int  # how many bytes the model had recorded before it
    time: float
    user: str
    request: str
    automatic: bool  # the controller did it, to carry on what the user began
    subjects: str  # the applications, units and machines that it concerns, each between spaces
    lines: ChangeLines
