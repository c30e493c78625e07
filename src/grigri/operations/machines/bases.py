"""Base selection: applies the model's settings to the choice of a machine's base."""

from grigri.domain.bases import Base, Runtime, parse_base
from grigri.domain.cloud import CloudRules
from grigri.domain.images import image_server
from grigri.domain.model_config import DEFAULTS
from grigri.domain.runtime import BasePolicy, BaseRequest, choose_runtime
from grigri.operations.scope import ModelScope


def default_base(model: ModelScope) -> Base | None:
    return parse_base(text) if (text := model.config["default-base"]) else None


def runtime_for(model: ModelScope, rules: CloudRules, request: BaseRequest) -> Runtime:
    return choose_runtime(rules, request, policy_of(model), model.warn)


def policy_of(model: ModelScope) -> BasePolicy:
    config, replaced = model.config, model.context.replaced_defaults
    mirror = config["image-metadata-url"] or "image-metadata-url" in replaced
    return BasePolicy(
        substitute=config["substitute-host-base"] or "substitute-host-base" in replaced,
        download=bool(mirror) or _uses_public_store(model),
    )


def image_server_of(model: ModelScope, default_mirror: str) -> str | None:
    mirror = model.config["image-metadata-url"] or default_mirror
    return image_server(mirror, uses_public_store=_uses_public_store(model))


def _uses_public_store(model: ModelScope) -> bool:
    is_default = model.config["charmhub-url"] == DEFAULTS["charmhub-url"]
    return is_default and "charmhub-url" not in model.context.replaced_defaults
