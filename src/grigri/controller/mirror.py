"""Keeps the two halves of each relation between models in step.

No transaction here touches two models, so none holds two models' locks.
"""

from grigri.controller.engine import Engine
from grigri.domain.errors import Conflict, NotFound
from grigri.operations.offers.mirroring import News, acknowledge, deliver, gather


def mirror(engine: Engine, uuid: str, application: str) -> float | None:
    """A job, due whenever a remote application would be woken if it had units here."""
    with engine.model(uuid) as model:
        gathered = gather(model, application)
    for news in gathered:
        refusal = _tell(engine, news)
        with engine.model(uuid, writes=True) as model:
            acknowledge(model, news, refusal)
    return None


def _tell(engine: Engine, news: News) -> str:
    """Returns why the other model will not have the relation, if it will not."""
    try:
        with engine.model(news.origin.source, writes=True) as other:
            deliver(other, news)
    except (Conflict, NotFound) as refusal:
        return str(refusal)
    return ""
