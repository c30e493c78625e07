"""Tools for secrets."""

from grigri.agent.tools.command import Tool

TOOLS: tuple[Tool, ...] = ()
