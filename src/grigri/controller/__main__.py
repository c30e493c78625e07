"""The controller's process: `python -m grigri.controller SUBCOMMAND FOLDER`."""

import atexit
import gc
import sys

if __name__ == "__main__":
    # Start-up makes much that lasts and little garbage. Serving collects more often.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)

    from grigri.controller.daemon.subcommands import main

    sys.exit(main(*sys.argv[1:]))
