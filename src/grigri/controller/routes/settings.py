"""What users may ask about the controller's own settings."""

from grigri.controller.routes.route import routes
from grigri.controller.settings import get_controller_config
from grigri.operations.controller_config import set_controller_config

ROUTES = [
    *routes("superuser", get_controller_config, writes=False),
    *routes("superuser", set_controller_config, writes=True),
]
