"""Small views to test with."""

from dataclasses import replace

from grigri.domain.charm import Endpoint
from grigri.wire.view import CharmView, RelationView, UnitView


def relation(number=1, name="db", role="requirer", **fields):
    remote = "app" if role == "peer" else "pg"
    view = RelationView(number, Endpoint(name, role, "sql"), "alive", remote, False, {}, 0, 0, 0)
    return replace(view, **fields)


def unit(*relations, **fields):
    view = UnitView("app/0", "alive", CharmView("local:app-0", "", ("db", "ring")), {}, leader=True)
    return replace(view, relations={each.id: each for each in relations}, **fields)
