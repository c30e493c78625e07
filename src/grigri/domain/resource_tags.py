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
