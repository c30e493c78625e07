"""The Python names that the manual promises, with their members and parameters.

As a program it prints them, so that it can be run on a release's own code.
"""

import dataclasses
import inspect
from importlib import import_module

import grigri.client

_PUBLIC = {
    "grigri.client": " ".join(grigri.client.__all__),
    "grigri.clouds.libcloud_base": "LibcloudCloud",
    "grigri.clouds.protocol": "Cloud CloudContext Firewalled Instance LaunchSpec PassingFailure "
    "PermanentFailure Tidied Zoned",
}
# Where the manual shows only some of a class's members.
_MEMBERS = {
    "Client": "call close for_address for_controller for_model plan upload_charm upload_resource",
    "ClientFiles": "",
    "LibcloudCloud": "choose_image choose_size connect create destroy list_images list_instances "
    "max_user_data user_data_argument",
}


def python_names():
    return {
        line
        for module, names in _PUBLIC.items()
        for name in names.split()
        for line in _lines(f"{module}.{name}", getattr(import_module(module), name))
    }


def _lines(path, value):
    yield path
    if inspect.isclass(value) and issubclass(value, Exception):
        yield from (f"{path} is {base.__name__}" for base in value.__mro__[1:-3])
    elif callable(value):
        yield from _parameters(path, value)
        for name in _members(value):
            yield from _lines(f"{path}.{name}", getattr(value, name, None))


def _members(value):
    if value.__name__ in _MEMBERS:
        return [name for name in _MEMBERS[value.__name__].split() if name in _declared(value)]
    if inspect.isclass(value) and not dataclasses.is_dataclass(value):
        return [name for name in _declared(value) if not name.startswith("_")]
    return []


def _declared(kind):
    return {*dir(kind), *inspect.get_annotations(kind)}


def _parameters(path, function):
    """Each may be given by its name and, where it is numbered, by its place."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path}({each.name})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{path}({place}: {each.name})"


if __name__ == "__main__":
    print(*sorted(python_names()), sep="\n")
