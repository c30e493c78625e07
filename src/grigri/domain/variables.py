"""The environment variables that replace the default of a model setting."""

import os

VARIABLES = {
    "charmhub-url": "CHARMHUB_URL",
    "image-metadata-url": "GRIGRI_IMAGE_METADATA_URL",
    "substitute-host-base": "GRIGRI_SUBSTITUTE_HOST_BASE",
}
_OFF = ("", "0", "false", "no")


def defaults_from_environment() -> dict[str, str]:
    """This process's, by the setting's name."""
    given = {setting: os.environ.get(variable, "") for setting, variable in VARIABLES.items()}
    return {setting: value for setting, value in given.items() if value.lower() not in _OFF}
