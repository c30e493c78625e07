"""One package per provider behind one small protocol, and what makes a host a machine.

Only the controller imports a provider. Clients and operations read its descriptor.
"""
