"""Every hook tool by its name. To add a family, write its module and name it here."""

from grigri.agent.tools import leadership, network, ports, relations, state, status, unit
from grigri.agent.tools.command import Tool

TOOLS: dict[str, Tool] = {
    tool.name: tool
    for family in (leadership, network, ports, relations, state, status, unit)
    for tool in family.TOOLS
}
