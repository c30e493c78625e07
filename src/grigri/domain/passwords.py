"""Credentials that grigri makes itself. They are random, so a fast hash keeps them safe."""

import hashlib
import hmac


def hash_token(token: str) -> str:
    return "sha256:" + hashlib.sha256(token.encode()).hexdigest()


def token_matches(token: str, stored: str | None) -> bool:
    return stored is not None and hmac.compare_digest(hash_token(token), stored)


def authority_proof(invitation: str, ca_cert: str) -> str:
    """What only a holder of the invitation can say of a CA."""
    return hmac.new(invitation.encode(), ca_cert.encode(), hashlib.sha256).hexdigest()


def challenge_proof(password_hash: str, challenge: str) -> str:
    """What only an agent and its controller can say of the agent's challenge."""
    return hmac.new(password_hash.encode(), challenge.encode(), hashlib.sha256).hexdigest()


def boot_password(key: bytes, launch_token: str) -> str:
    """The credential in a launch's user data. It can be derived again, so it is never stored."""
    return hmac.new(key, launch_token.encode(), hashlib.sha256).hexdigest()
