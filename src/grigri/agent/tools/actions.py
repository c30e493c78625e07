"""Tools for actions."""

from grigri.agent.tools.command import Tool

TOOLS: tuple[Tool, ...] = ()
