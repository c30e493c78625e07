"""Every hook tool by its name. To add a family, write its module and name it here."""

from grigri.agent.tools import (
    actions,
    leadership,
    network,
    payloads,
    ports,
    relations,
    resources,
    secrets,
    state,
    status,
    storage,
    unit,
)
from grigri.agent.tools.command import Tool

_FAMILIES = (
    actions,
    leadership,
    network,
    payloads,
    ports,
    relations,
    resources,
    secrets,
    state,
    status,
    storage,
    unit,
)
TOOLS: dict[str, Tool] = {tool.name: tool for family in _FAMILIES for tool in family.TOOLS}
