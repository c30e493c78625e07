"""Filling an empty store with a controller, its first user and its first models."""

import secrets

from grigri.controller.certificates import new_authority
from grigri.controller.engine import ADMIN, Engine
from grigri.domain.passwords import hash_token
from grigri.operations.models import CONTROLLER_MODEL, add_model
from grigri.operations.settings import checked_settings
from grigri.store.records.controller import Controller, Site, User
from grigri.wire.hosting import Founding, Registration
from grigri.wire.models import AddModel


def found_controller(engine: Engine, uuid: str, founding: Founding) -> Registration:
    defaults = checked_settings(founding.model_defaults, lambda _: None)
    ca_cert, ca_key = new_authority(uuid)
    password, cloud = secrets.token_hex(16), founding.cloud
    with engine.controller(writes=True) as scope:
        site = scope.insert(Site(f"{cloud.name}/{cloud.region}/{cloud.credential_name}", cloud))
        boot_key = secrets.token_bytes(32)
        scope.insert(
            Controller(uuid, founding.name, site.name, ca_cert, ca_key, boot_key, defaults)
        )
        scope.insert(User(ADMIN, hash_token(password)))
        models = {
            name: add_model(scope, AddModel(name, config=founding.config))["model-uuid"]
            for name in filter(None, (CONTROLLER_MODEL, founding.model))
        }
    return Registration(uuid, list(engine.addresses), ca_cert, ADMIN, password, models)
