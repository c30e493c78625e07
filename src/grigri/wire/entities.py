"""A model as a flat set of entities, for those who follow its changes."""

from grigri.domain.frozen import frozen
from grigri.wire.requests import Document, ModelRequest

# By kind, then by id. A kind comes after those that its entities refer to.
Entities = dict[str, dict[str, Document]]


@frozen
class Bookmark:
    """How far a reader has got in what a model only adds to."""

    event: int  # the last status event
    task: int  # the last task
    open_tasks: tuple[int, ...]  # those up to it that had not ended


@frozen
class Snapshot:
    revision: int
    entities: Entities  # with the keys of Juju's AllWatcher, and times in RFC 3339
    bookmark: Bookmark
    departed: Entities  # in outline: what was made or had a status since the bookmark, and is gone


@frozen
class ReadEntities(ModelRequest[Snapshot]):
    """Of the actions, only those that may have changed since the bookmark, or else the newest."""

    selectors: tuple[str, ...] = ()  # as for `Status`
    after: Bookmark | None = None
