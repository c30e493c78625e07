"""The tags that a model's owner wants on all that it makes in a cloud: "team=web cost=7"."""

from grigri.domain.errors import Invalid, quoted

MAX_TAGS = 30


def parse_resource_tags(text: str) -> dict[str, str]:
    tags = {}
    for word in text.split():
        key, equals, value = word.partition("=")
        if not (key and equals and word.isprintable()):
            raise Invalid(f"{quoted(word)} is not a tag", cure="write them like team=web cost=7")
        if key.lower().startswith(("grigri-", "juju-")):
            raise Invalid(f"the tag {quoted(key)} is reserved", cure="use another prefix")
        tags[key] = value
    if len(tags) > MAX_TAGS:
        raise Invalid(f"there are more than the limit of {MAX_TAGS} tags")
    return tags


def tags_as_text(tags: dict[str, object] | list[object]) -> str:
    """From a mapping, as `model-config` prints them, or from a list of words like team=web."""
    pairs = tags.items() if isinstance(tags, dict) else map(_split, tags)
    return " ".join(_word(name, value) for name, value in pairs)


def _split(word: object) -> tuple[str, str]:
    name, equals, value = str(word).partition("=")
    if not equals:
        raise Invalid(f"{quoted(word)} is not a tag", cure="write it like team=web")
    return name, value


def _word(name: str, value: object) -> str:
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, dict | list) or len(f"{name}={text}".split()) > 1:
        raise Invalid(f"the tag {quoted(name)} is not one word", cure="write it like team: web")
    return f"{name}={text}"
