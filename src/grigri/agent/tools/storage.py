"""Tools for storage."""

from grigri.agent.tools.command import Tool

TOOLS: tuple[Tool, ...] = ()
