"""Hosts that are reached by SSH. Each is a site of its own, with at most one instance."""

from grigri.domain.errors import NotFound, quoted
from grigri.operations.scope import ModelScope
from grigri.store.records.controller import Site


def site_of_host(model: ModelScope, directive: str) -> Site:
    """The site for a directive like ssh:user@host, which no machine may be using."""
    if site := model.get(Site, directive):
        return site
    raise NotFound(f"the host {quoted(directive)} has not been introduced")
