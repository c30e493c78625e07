"""Importing the agent's modules from its zipapp, each of them once.

To learn a module's file name, zipimport unmarshals it, or on another Python compiles it. It then
does so again to run it.
"""

import sys
from zipimport import zipimporter


class _Importer(zipimporter):
    def get_filename(self, fullname: str) -> str:
        stem = f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}"
        return f"{stem}/__init__.py" if self.is_package(fullname) else f"{stem}.py"


def load_each_module_once() -> None:
    sys.path_hooks.insert(0, _Importer)
    sys.path_importer_cache.clear()
