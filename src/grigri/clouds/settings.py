"""All model settings: grigri's own, and those that providers add.

Every model has every provider's, as model defaults belong to a controller of many clouds.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from grigri.clouds.registry import descriptor_of, descriptors
from grigri.domain.cloud import CloudSpec
from grigri.domain.model_config import LINE, SETTINGS, Setting


@cache
def model_settings() -> dict[str, Setting]:
    return dict.fromkeys(_provider_settings(), LINE) | SETTINGS


@cache
def default_config() -> dict[str, Any]:
    return {key: setting.default for key, setting in model_settings().items()}


def cloud_settings(config: Mapping[str, Any]) -> dict[str, str]:
    """What a provider is told of a model's config."""
    keys = ("resource-tags", *_provider_settings())
    return {key: str(config[key]) for key in keys if config.get(key)}


def in_project(cloud: CloudSpec, config: Mapping[str, Any]) -> CloudSpec:
    """The cloud as a model with that config uses it."""
    project = descriptor_of(cloud.type).project
    return replace(cloud, project=project(cloud, config) if project else "")


def _provider_settings() -> list[str]:
    return [key for descriptor in descriptors().values() for key in descriptor.settings]
