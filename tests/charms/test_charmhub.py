"""The Charmhub client against a strict simulation of the store."""

import json

import pytest

from grigri.charms.charmhub import open_store
from grigri.charms.charmhub.entries import look_up
from grigri.domain.bases import Base, Runtime
from grigri.domain.charm_urls import Channel, CharmUrl, parse_channel, parse_charm_url
from grigri.domain.errors import Invalid, NotFound, Unavailable
from tests.support.charmhub import charmhub, stock

JAMMY = Base("ubuntu", "22.04")


@pytest.fixture
def hub():
    with charmhub() as hub:
        stock(hub)
        yield hub


@pytest.fixture
def store(hub, tmp_path):
    return open_store(hub.url, tmp_path, print)


@pytest.mark.parametrize(
    ("reference", "channel", "revision", "tracked", "seed"),
    [
        ("db", None, 2, "14/stable", 2),
        ("jammy/db", None, 3, "14/stable", 2),
        ("db", "edge", 5, "14/edge", 3),
        ("db", "14/beta", 2, "14/beta", 2),
        ("focal/db", "14/edge", 3, "14/edge", 2),
        ("s390x/db", "16/edge", 6, "16/edge", 3),
        ("db", "15/edge/fix", 7, "15/edge/fix", 3),
        ("db-1", "14/edge", 1, "14/edge", 3),
        ("db-6", "16/beta", 6, "16/beta", 3),
        ("db-1", "99/stable", 1, "99/stable", None),
        ("shop", None, 9, "latest/stable", None),
        ("shop-9", None, 9, "latest/stable", None),
    ],
)
@pytest.mark.slow
def test_a_name_resolves_to_a_revision_with_its_channels_resources(
    store, reference, channel, revision, tracked, seed
):
    entry = look_up(store, parse_charm_url(reference), channel)
    assert (entry.origin.revision, entry.origin.channel) == (revision, tracked)
    released = entry.release.resources.get("seed")
    assert (released and released.revision) == seed


@pytest.mark.parametrize("base", [JAMMY, Base("other", "1")])
def test_the_revision_that_suits_the_machine_is_chosen(store, base):
    runtime = Runtime(base, "3.10", "amd64")
    assert look_up(store, CharmUrl("db"), None, lambda _bases: runtime).origin.revision == 3


@pytest.mark.parametrize(
    ("reference", "channel", "said"),
    [
        ("nothing", None, 'charm or bundle "nothing" not found'),
        ("db-99", None, "has no revision 99"),
        ("amd64/db", "16/beta", "no release in 16/beta for amd64, but has 14/stable on ubuntu@24"),
        ("xenial/db", None, "no release in 14/stable for ubuntu@16.04"),
    ],
)
def test_what_the_store_lacks_is_named(store, reference, channel, said):
    with pytest.raises(NotFound, match=said):
        look_up(store, parse_charm_url(reference), channel)


def test_a_resource_is_found_by_its_revision(store):
    listing = store.info("db")
    assert store.fetch(store.resource(listing, "seed", 1).download, "seed").read_text() == "seed1"
    for name, revision in (("seed", 99), ("other", 1)):
        with pytest.raises(NotFound, match=name):
            store.resource(listing, name, revision)


@pytest.mark.parametrize("spoil", [bytes.swapcase, lambda good: good[:-1], lambda good: good * 9])
@pytest.mark.slow
def test_a_download_with_the_wrong_hash_is_not_kept(hub, store, tmp_path, spoil):
    hub.files["/files/db_2"] = spoil(hub.files["/files/db_2"])
    with pytest.raises(Invalid, match=r"does not match its hash|is larger than"):
        look_up(store, CharmUrl("db"), None).fetch()
    assert not list((tmp_path / "store").iterdir())


def test_a_file_is_downloaded_again_only_if_its_copy_is_damaged(hub, store):
    entry = look_up(store, CharmUrl("db"), None)
    assert entry.fetch() == entry.fetch()
    assert hub.downloads == ["db_2"]
    entry.fetch().write_text("damaged")
    assert entry.fetch().read_bytes() == hub.files["/files/db_2"]


@pytest.mark.parametrize(
    ("change", "said"),
    [({"hash-sha-256": "../name"}, "does not answer as"), ({"size": 2**31}, "past the limit")],
)
def test_a_download_that_is_described_wrongly_is_not_begun(hub, store, change, said):
    hub.packages["db"].revisions[2]["download"] |= change
    with pytest.raises((Invalid, Unavailable), match=said):
        look_up(store, CharmUrl("db"), None).fetch()
    assert not hub.downloads


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (503, "", "answered HTTP 503, in 4 attempts; try again later"),
        (404, "{}", "answered HTTP 404"),
        (200, "<html>", "does not answer as Charmhub does"),
        (200, "[]", "does not answer as Charmhub does"),
        (200, '{"type": "snap", "id": "1", "name": "db"}', "does not answer as Charmhub does"),
        (403, json.dumps({"error-list": [{"code": "permission-required"}]}), "permission"),
    ],
)
@pytest.mark.slow
def test_a_store_that_fails_is_not_taken_for_a_missing_charm(
    hub, store, status, body, said, monkeypatch
):
    monkeypatch.setattr("grigri.downloads.RETRY_DELAYS", (0, 0, 0))
    hub.canned = (status, body)
    with pytest.raises(Unavailable, match=said):
        store.info("db")


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("ch:mysql-k8s", CharmUrl("mysql-k8s")),
        ("ch:arm64/jammy/mysql-3", CharmUrl("mysql", JAMMY, 3, "arm64")),
        ("cs:trusty/mysql-38", CharmUrl("mysql", Base("ubuntu", "14.04"), 38, retired=True)),
        ("cs:~team/bundle/shop", CharmUrl("team-shop", retired=True)),
    ],
)
def test_urls_are_read(text, url):
    assert parse_charm_url(text) == url


def test_channels_are_read():
    assert parse_channel("14") == Channel("14", "stable")
    assert parse_channel("edge/fix") == Channel("", "edge", "fix")
    with pytest.raises(Invalid, match="invalid channel"):
        parse_channel("14/risky")
