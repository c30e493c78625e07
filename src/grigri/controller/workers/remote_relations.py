"""The remote relations worker: keeps both halves of each cross-model relation in step.

No transaction here touches two models, so none holds two models' locks.
"""

from contextlib import suppress

from grigri.controller.engine import Engine
from grigri.domain.errors import Conflict, NotFound
from grigri.operations.offers.mirroring import News, acknowledge, deliver, gather
from grigri.operations.offers.remote_applications import origin_of
from grigri.operations.secrets.borrowing import catch_up


def sync_remote_relations(engine: Engine, uuid: str, application: str) -> float | None:
    """A job, due whenever a remote application would be woken if it had units here."""
    with engine.model(uuid) as model:
        gathered, origin = gather(model, application), origin_of(model, application)
    for news in gathered:
        refusal = _tell(engine, news)
        with engine.model(uuid, writes=True) as model:
            acknowledge(model, news, refusal)
    if origin:
        # The other model may have gone.
        with suppress(NotFound), engine.model(origin.source, writes=True) as other:
            catch_up(other, uuid)
    return None


def _tell(engine: Engine, news: News) -> str:
    """Returns why the other model will not have the relation, if it will not."""
    try:
        with engine.model(news.origin.source, writes=True) as other:
            deliver(other, news)
    except (Conflict, NotFound) as refusal:
        return str(refusal)
    return ""
