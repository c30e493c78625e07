"""What a unit sees of secrets, and what its hooks do to them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SecretsView:
    pass


@dataclass(frozen=True)
class SecretChange:
    pass
