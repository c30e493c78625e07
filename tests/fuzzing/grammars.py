"""The one-line grammars. What parses must print, and parse back the same."""

from grigri.domain.charm_urls import parse_channel, parse_charm_url
from grigri.domain.constraints import parse_constraints
from grigri.domain.placement import NewContainer, NewMachine, OnMachine, parse_placements
from tests.fuzzing.trial import check_line, never_refused

_PLACEMENTS = (
    *("0", "12", "0/lxd/1", "lxd", "lxc", "KVM", "lxd:", "kvm:3", ":", ",", "/lxd/", "zone="),
    *("zone=a", "node-1.maas", "ssh:", "ssh:me@host", "ssh:[::1]"),
)
_CONSTRAINTS = (
    *("arch", "container", "cores", "cpu-cores", "cpu-power", "instance-role", "instance-type"),
    *("mem", "root-disk", "root-disk-source", "tags", "spaces", "virt-type", "zones"),
    *("allocate-public-ip", "image-id"),
)
_AMOUNTS = ("4", "", "1.5", "G", "512M", "2TiB", "P", "999999999", "amd64", "lxd", "a,^b", "True")
_URL_PARTS = ("db", "ch:", "cs:", "~me/", "~a.b/", "amd64/", "jammy/", "bundle/", "-", "-7", "k8s")
_CHANNEL_PARTS = ("stable", "edge", "14", "latest", "/", "/beta", "/fix-1", "3.x")


def placement(_folder):
    def attempt(choices):
        for parsed in parse_placements([choices.jumble(_PLACEMENTS)], 3, check_line):
            if parsed != NewMachine():
                check_line(text := _placement_text(parsed))
                with never_refused():
                    assert parse_placements([text], 1, check_line) == [parsed]

    return attempt


def _placement_text(parsed):
    match parsed:
        case OnMachine(text) | NewMachine(text):
            return text
        case NewContainer(kind, OnMachine(host)):
            return f"{kind}:{host}"
    return parsed.kind


def constraints(_folder):
    def attempt(choices):
        words = choices.several(lambda: f"{choices.text(_CONSTRAINTS)}={choices.text(_AMOUNTS)}")
        parsed = parse_constraints(choices.damaged(" ".join(words)))
        with never_refused():
            assert parse_constraints(str(parsed)) == parsed
            assert parsed.over(parsed) == parsed
            assert parsed.as_document().keys() == parsed.values.keys()

    return attempt


def charm_urls(_folder):
    def attempt(choices):
        if choices.one_in(3):
            channel = parse_channel(choices.jumble(_CHANNEL_PARTS))
            with never_refused():
                assert parse_channel(str(channel)) == channel
        else:
            url = parse_charm_url(choices.jumble(_URL_PARTS))
            check_line(url.name)
            assert "/" not in url.name  # It becomes part of a path, in the store and the cache.
            if url.name[0].isalpha() and not {*".+"} & {*url.name} and len(url.name) < 180:
                with never_refused():
                    again = parse_charm_url(f"ch:{url.name}-{url.revision or 0}")
                assert (again.name, again.revision) == (url.name, url.revision or 0)

    return attempt
