"""The key of a built model: a digest of its build function, and of the files that it deploys.

A function counts with its source, its arguments, the variables that it names, and in the same way
the project's own functions among those. A library's code counts only by its name.
"""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

from grigri.charms import tree
from grigri.charms.ignore import source_files
from grigri.charms.source import reporting_os_errors
from grigri.client.charms.charm_sources import digest_of

# Beside a charm's source, these change as its tests are written and run.
_NOT_OF_THE_CHARM = ("tests", ".logs")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


class Keys:
    """For one run. A file or a global variable counts as it first was, as tests may change it."""

    def __init__(self) -> None:
        self._files: dict[Path, str] = {}
        self._globals: dict[tuple[str, str], str] = {}

    def key(self, build: Callable[..., object], paths: Iterable[Path]) -> str:
        return short_digest(self._describe(build, ()), *map(self._digest, paths))

    def _digest(self, path: Path) -> str:
        if path not in self._files:
            with reporting_os_errors():
                self._files[path] = _folder_digest(path) if path.is_dir() else digest_of(path)
        return self._files[path]

    def _describe(self, value: object, within: tuple[object, ...]) -> str:
        """The same text in every process, for a value that is the same."""
        if any(value is each for each in within):
            return "itself"
        describe = partial(self._describe, within=(*within, value))
        match value:
            case partial():
                return describe((value.func, value.args, value.keywords))
            case MethodType():
                return describe((value.__func__, value.__self__))
            case FunctionType() if _is_own(value):
                return self._describe_function(value, describe)
            case ModuleType():
                return value.__name__
            case dict():
                return describe(list(value.items()))
            case list() | tuple():
                return f"[{', '.join(map(describe, value))}]"
            case set() | frozenset():
                return repr(sorted(map(describe, value)))
        return _ADDRESS.sub("", repr(value))

    def _describe_function(self, function: FunctionType, describe: Callable[[object], str]) -> str:
        code, variables = function.__code__, function.__globals__
        cells = inspect.getclosurevars(function).nonlocals
        arguments = function.__defaults__, function.__kwdefaults__
        parts = [inspect.getsource(code), describe((cells, arguments))]
        names = sorted(set(_names_in(code)))
        modules = [variables[name] for name in names if _is_own_module(variables.get(name))]
        for space in (variables, *map(vars, modules)):
            for name in filter(space.__contains__, names):
                if (place := (str(space.get("__file__")), name)) not in self._globals:
                    self._globals[place] = describe(space[name])
                parts.append(self._globals[place])
        return short_digest(*parts)


def function_of(build: Callable[..., object]) -> Callable[..., object]:
    return function_of(build.func) if isinstance(build, partial) else inspect.unwrap(build)


def short_digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


def _folder_digest(folder: Path) -> str:
    files = source_files(folder).items()
    return tree.digest({p: e for p, e in files if p.partition("/")[0] not in _NOT_OF_THE_CHARM})


def _is_own(value: FunctionType | ModuleType) -> bool:
    """Whether it has a source file, which is not in a library or in Python itself."""
    is_module = isinstance(value, ModuleType)
    file = Path((vars(value).get("__file__") or "") if is_module else inspect.getfile(value))
    is_installed = bool({"site-packages", "dist-packages"}.intersection(file.parts))
    libraries = Path(inspect.__file__).parent, Path(__file__).parents[1]
    return file.is_file() and not is_installed and not any(map(file.is_relative_to, libraries))


def _is_own_module(value: object) -> bool:
    return isinstance(value, ModuleType) and _is_own(value)


def _names_in(code: CodeType) -> Iterator[str]:
    """Of global variables and attributes, also in its inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
