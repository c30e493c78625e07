"""Argon2id, for the passwords that people choose. A hash names its own costs, so they can rise."""

import os
import unicodedata

from grigri.domain.errors import Invalid
from grigri.wire.users import SESSION_PREFIX

MAX_PASSWORD_LENGTH = 1024
_MEMORY_KIB, _PASSES = 19 * 1024, 2  # OWASP's first choice


def check_password(password: str) -> None:
    if not password:
        raise Invalid("the password is empty", cure="choose one")
    if len(password) > MAX_PASSWORD_LENGTH or password.startswith(SESSION_PREFIX):
        raise Invalid(
            "the password cannot be used",
            cure=f"keep it to {MAX_PASSWORD_LENGTH} characters, and start it with "
            f'something other than "{SESSION_PREFIX}"',
        )


def hash_password(password: str) -> str:
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    check_password(password)
    argon2 = Argon2id(
        salt=os.urandom(16), length=32, iterations=_PASSES, lanes=1, memory_cost=_MEMORY_KIB
    )
    return argon2.derive_phc_encoded(_as_bytes(password))


def password_matches(password: str, stored: str) -> bool:
    """It takes as long without an Argon2 hash, so the time tells nothing of who is a user."""
    from cryptography.exceptions import InvalidKey
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    if not stored.startswith("$argon2id$"):
        hash_password("nobody's")
        return False
    try:
        Argon2id.verify_phc_encoded(_as_bytes(password), stored)
    except InvalidKey:
        return False
    return True


def _as_bytes(password: str) -> bytes:
    # Keyboards differ in how they spell an accented letter.
    return unicodedata.normalize("NFC", password).encode()
