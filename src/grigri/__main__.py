"""`python -m grigri`."""

import sys

from grigri.cli.main import main

sys.exit(main())
