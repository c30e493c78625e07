"""A part's settings for one platform: `on`, `to` and `for` chosen, and CRAFT_ variables filled."""

import re
from collections.abc import Mapping
from typing import Any

from grigri.charms.fields import Fields

HOME = "/root"  # the build's folder, as scripts see it

_SELECTOR = re.compile(r"(?:on (?P<on>\S+) ?)?(?:to (?P<to>\S+))?|for (?P<for>\S+)|try")
_LISTS = re.compile(r"stage|prime|after|permissions|build-environment|.*-(?:packages|snaps)")
_TRIPLETS = {
    "amd64": "x86_64-linux-gnu",
    "arm64": "aarch64-linux-gnu",
    "armhf": "arm-linux-gnueabihf",
    "ppc64el": "powerpc64le-linux-gnu",
}


def project_variables(name: str, platform: str, build_on: str, build_for: str) -> dict[str, str]:
    """The variables that are the same in every part and step."""
    triplet_on, triplet_for = (
        _TRIPLETS.get(arch, f"{arch}-linux-gnu") for arch in (build_on, build_for)
    )
    return {
        "CRAFT_PROJECT_NAME": name,
        "CRAFT_PROJECT_DIR": f"{HOME}/project",
        "CRAFT_STAGE": f"{HOME}/stage",
        "CRAFT_PRIME": f"{HOME}/prime",
        "CRAFT_PLATFORM": platform,
        "CRAFT_ARCH_BUILD_ON": build_on,
        "CRAFT_ARCH_BUILD_FOR": build_for,
        "CRAFT_TARGET_ARCH": build_for,
        "CRAFT_ARCH_TRIPLET": triplet_for,
        "CRAFT_ARCH_TRIPLET_BUILD_ON": triplet_on,
        "CRAFT_ARCH_TRIPLET_BUILD_FOR": triplet_for,
    }


def resolved(spec: Fields, variables: Mapping[str, str]) -> Fields:
    settings = {}
    for key, value in spec.raw.items():
        if _holds_nul(value):  # no path, argument or variable can
            raise spec.invalid("it holds a NUL character", key)
        if isinstance(value, list) and any(map(_selector, value)):
            chosen = _chosen(value, variables, spec, key)
            value = chosen if _LISTS.fullmatch(key) else next(iter(chosen), None)
        is_for_bash = key.startswith("override-") or key == "build-environment"
        settings[key] = value if is_for_bash else _expanded(value, variables)
    return spec.holding(settings)


def _holds_nul(value: object) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return any(map(_holds_nul, value)) if isinstance(value, list) else "\0" in str(value)


def _selector(item: object) -> re.Match[str] | None:
    if isinstance(item, dict) and len(item) == 1:
        return _SELECTOR.fullmatch(next(iter(item)))
    return None


def _chosen(items: Any, variables: Mapping[str, str], spec: Fields, key: str) -> list[Any]:
    actual = {"on": "CRAFT_ARCH_BUILD_ON", "to": "CRAFT_ARCH_BUILD_FOR", "for": "CRAFT_PLATFORM"}
    chosen = []
    matched = True
    for item in items if isinstance(items, list) else [items]:
        if selector := _selector(item):
            matched = all(
                not wanted or {variables.get(actual[word]), "any"} & set(wanted.split(","))
                for word, wanted in selector.groupdict().items()
            )
            chosen += _chosen(item[selector[0]], variables, spec, key) if matched else []
        elif isinstance(item, dict) and list(item) == ["else"]:
            chosen += [] if matched else _chosen(item["else"], variables, spec, key)
            matched = True
        elif item != "else fail":
            chosen.append(item)
        elif not matched:
            raise spec.invalid("no statement suits this platform", key)
    return chosen


def _expanded(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {
            _expanded(key, variables): _expanded(each, variables) for key, each in value.items()
        }
    if isinstance(value, list):
        return [_expanded(each, variables) for each in value]
    if not isinstance(value, str):
        return value
    pattern = r"\$(?:\{(CRAFT_\w+)\}|(CRAFT_\w+))"
    return re.sub(pattern, lambda found: variables.get(found[1] or found[2], found[0]), value)
