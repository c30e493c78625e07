"""Users of a simulated controller."""

from grigri.controller.auth.authentication import Anonymous, UserCaller
from grigri.wire.access import GrantModel
from grigri.wire.connection import SESSION_PREFIX
from grigri.wire.users import AddUser, Register, new_token


def add_user(world, name, level=None):
    """A user with that level in the model "default", as a caller that needs no password."""
    world.call(AddUser(name, new_token()))
    if level:
        world.call(GrantModel(name, level))
    return UserCaller(name)


def add_registered_user(world, name, password):
    """Returns the token of their first session."""
    invitation, session = new_token(), new_token(SESSION_PREFIX)
    world.call(AddUser(name, invitation))
    world.call(Register(name, invitation, password, session), caller=Anonymous())
    return session
