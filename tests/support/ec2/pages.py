"""Cuts moto's whole listings into pages, as EC2 does."""

from xml.etree import ElementTree

from tests.support.ec2.faults import Refusal

_MOST = {"DescribeInstanceTypes": 100}


def page_of(call, reply, *, size, hidden):
    """With a `size`, the first page is empty. Items that mention an id in `hidden` are left out."""
    asked = int(call["MaxResults"])
    if not 5 <= asked <= _MOST.get(call["Action"], 1000):
        raise Refusal("InvalidParameterValue", f"Value ( {asked} ) for maxResults is invalid")
    root = ElementTree.fromstring(reply)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    listing = next((each for each in root if each.find("item") is not None), None)
    if listing is None:
        return reply
    own_ids = ("instancesSet/item/instanceId", "groupId", "volumeId")
    items = [item for item in listing if not hidden & {item.findtext(path) for path in own_ids}]
    start = int(call.get("NextToken", 0))
    end = 0 if size and "NextToken" not in call else start + min(asked, size or asked)
    listing[:] = items[start:end]
    if end < len(items):
        ElementTree.SubElement(root, "nextToken").text = str(end)
    return ElementTree.tostring(root)
