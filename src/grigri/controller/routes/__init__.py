"""The one table of every request that the API takes, and of who may make it."""

from grigri.controller.routes import agents, clients, clouds, ssh

ROUTES = [route for part in (agents, clients, clouds, ssh) for route in part.ROUTES]
