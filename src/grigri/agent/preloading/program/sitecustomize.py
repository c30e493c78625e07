"""What Python imports at start-up. It starts the server, and hides it from the charm.

If this raised, Python would run the charm outside any hook. So any Python 3 can compile it.
"""

import os
import sys


def _import_server() -> "object":
    """With none of the charm's folders on the path, as a file there may have any name."""
    path, modules, charm = sys.path[:], set(sys.modules), os.getcwd() + os.sep  # noqa: PTH109
    sys.path[:] = [folder for folder in path if not folder.startswith(charm)]
    server = __import__("grigri_preload.server").server
    for name in set(sys.modules) - modules - set(sys.builtin_module_names):
        del sys.modules[name]
    path.remove(os.path.dirname(__file__))  # noqa: PTH120
    sys.path[:] = path
    return server


def _import_original() -> None:
    """The `sitecustomize` that this one hides, such as Ubuntu's."""
    sys.modules[__name__] = type(sys)(__name__)
    spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(__name__)
    if spec and spec.origin.startswith(os.getcwd() + os.sep):  # noqa: PTH109
        raise ImportError("the charm has its own sitecustomize")
    if spec:
        del sys.modules[__name__]
        __import__(__name__)


if __name__ == "sitecustomize":
    if "GRIGRI_EXIT" in os.environ:  # The agent only wants to know that this is imported.
        os._exit(int(os.environ["GRIGRI_EXIT"]))
    try:
        _server = _import_server()
        _import_original()
        _server.serve()  # type: ignore[attr-defined]
    except BaseException as error:
        try:
            os.write(2, os.fsencode("cannot start a hook: " + repr(error)))
        finally:
            os._exit(1)
