"""Tools for resources."""

from grigri.agent.tools.command import Tool

TOOLS: tuple[Tool, ...] = ()
