"""What users may ask about the controller's own settings."""

from grigri.controller.handlers.settings import get_controller_config
from grigri.controller.route import routes
from grigri.operations.controller.controller_config import set_controller_config

ROUTES = [
    *routes("superuser", get_controller_config, writes=False),
    *routes("superuser", set_controller_config, writes=True),
]
