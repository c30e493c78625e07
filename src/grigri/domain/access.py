"""User names, and access levels: each level includes those below it, and "" is none."""

import re

from grigri.domain.errors import Conflict, Invalid, quoted
from grigri.domain.frozen import frozen

# The user that bootstrap makes. It is a superuser for good, so no controller is left without one.
ADMIN = "admin"

_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9.+-]{0,62}[a-zA-Z0-9]")
_AGENT_PREFIXES = ("machine-", "unit-", "application-", "controller-")


@frozen
class AccessLevels:
    subject: str
    levels: tuple[str, ...]  # lowest first

    def includes(self, held: str, needed: str) -> bool:
        return held in self.levels[self.levels.index(needed) :]

    def check(self, level: str) -> str:
        if level not in self.levels:
            raise Invalid(
                f"{quoted(level)} {self.subject} access not valid",
                cure=f"use {', '.join(self.levels)}",
            )
        return level

    def granted(self, held: str, level: str) -> str:
        if self.includes(held, self.check(level)):
            raise Conflict(f'user already has "{level}" access or greater')
        return level

    def revoked(self, held: str, level: str) -> str:
        """What is left without that level and those above it."""
        if not self.includes(held, self.check(level)):
            return held
        return ("", *self.levels)[self.levels.index(level)]


CONTROLLER_ACCESS = AccessLevels("controller", ("login", "superuser"))
MODEL_ACCESS = AccessLevels("model", ("read", "write", "admin"))
OFFER_ACCESS = AccessLevels("offer", ("read", "consume", "admin"))
CLOUD_ACCESS = AccessLevels("cloud", ("add-model", "admin"))


def stored_user_name(text: str) -> str:
    """Neither case nor Juju's domain for a controller's own users tells users apart."""
    return text.lower().removesuffix("@local")


def check_user(text: str) -> str:
    if not _NAME.fullmatch(name := stored_user_name(text)):
        raise Invalid(
            f"invalid user name {quoted(text)}",
            cure="use 2 to 64 letters, digits, dots, pluses and hyphens, "
            "with a letter or a digit at each end",
        )
    if name.startswith(_AGENT_PREFIXES):
        raise Invalid(
            f"invalid user name {quoted(text)}: it could be taken for an agent's",
            cure=f"start it with none of {', '.join(_AGENT_PREFIXES)}",
        )
    return name
