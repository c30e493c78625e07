"""A model's cloudinit-userdata, once it has been checked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class UserData:
    keys: tuple[str, ...] = ()


def check_inherited_properties(text: str) -> None:
    del text
