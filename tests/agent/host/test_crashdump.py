import os
from unittest.mock import Mock

import pytest

from grigri.agent.host.crashdump import messages, send_crashdump
from grigri.agent.layout import Layout
from grigri.agent.unit.journal import Journal, Unsent
from grigri.wire.crashdump import Collection
from grigri.wire.hooks import HookWrites
from tests.support.charm_files import Link, write_folder


@pytest.fixture
def layout(tmp_path):
    layout = Layout(tmp_path, "0")
    write_folder(layout.home, {"password": "agents-own", "agent.conf": "boot-login"})
    return layout


def sent(layout, file_bytes=1000, total_bytes=10_000, **wanted):
    collection = Collection(file_bytes, total_bytes, excluded=("journalctl", "*.old"), **wanted)
    return list(messages(layout, collection))


def test_only_text_is_sent_and_no_more_than_was_asked_for(layout):
    files = {
        "a": "first line\nsecond\nthird\n",
        "b.gz": b"\x1f\x8b\0",
        "c.old": "x",
        "d": Link("a"),
    }
    write_folder(layout.root / "var/log", files | {"e": "eee", "f": "past the limit"})
    os.mkfifo(layout.root / "var/log/c-pipe")
    assert sent(layout, 10, 13) == [
        b"Nvar/log/a: cut to its last 6 bytes",
        b"Fvar/log/a",
        b"Dthird\n",
        b"Nvar/log/b.gz: left out, as it is not text",
        b"Fvar/log/e",
        b"Deee",
        b"Nvar/log/f: left out with all later files, as the machine is at its limit",
    ]


def test_no_path_brings_the_agents_passwords_or_uncommitted_writes(layout):
    write_folder(layout.logs, {"machine-0.log": "leaked agents-own"})
    writes = HookWrites(unit_data={1: {"key": "uncommitted"}})
    Journal(layout.unit("web/0").journal).save(unsent=Unsent(writes), sequence=7)
    everything = b"".join(sent(layout, paths=("/", str(layout.password)[len(str(layout.root)) :])))
    assert b'"sequence": 7' in everything and b"leaked <redacted>" in everything
    assert not any(each in everything for each in (b"agents-own", b"boot-login", b"uncommitted"))


def test_a_client_without_the_controllers_signature_gets_only_the_challenge(layout):
    tunnel = Mock(receive=Mock(return_value=b"unsigned"))
    send_crashdump(tunnel, layout, "agents-own")
    assert [name for name, *_ in tunnel.method_calls] == ["send", "receive", "hang_up"]
