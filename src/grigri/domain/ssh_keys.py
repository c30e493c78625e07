"""SSH public keys."""


def parse_authorized_keys(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
