"""Password hashing with Argon2id. A hash names its own costs, so they can be raised."""

import os
import unicodedata

from grigri.wire.users import check_password

_MEMORY_KIB, _PASSES = 19 * 1024, 2  # OWASP's first choice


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
