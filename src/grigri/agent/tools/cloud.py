"""Tools for the cloud and other models."""

from grigri.agent.tools.command import Tool

TOOLS: tuple[Tool, ...] = ()
