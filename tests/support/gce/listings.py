"""Filters and pages. Pages are short, and the first is empty, as the service's may be."""

import re

from tests.support.gce.refusal import demand

_PAGE = 8
_LABEL = r'\(labels\.([-\w]+) = "([-\w]*)"\) ?'


def page_of(resources, parameters):
    """The page's items, and the fields that lead to the next one."""
    items = _filtered(resources, parameters.get("filter", ""))
    if "pageToken" not in parameters:
        return [], {"nextPageToken": "0"} if items else {}
    start = int(parameters["pageToken"])
    end = start + _PAGE
    return items[start:end], {"nextPageToken": str(end)} if end < len(items) else {}


def _filtered(resources, expression):
    if match := re.fullmatch(r"name eq (\S+)", expression):
        return [each for each in resources if re.fullmatch(match[1], each["name"])]
    demand(re.fullmatch(f"({_LABEL})*", expression), "Invalid list filter expression.")
    wanted = set(re.findall(_LABEL, expression))
    return [each for each in resources if wanted <= each.get("labels", {}).items()]
