"""For the real client it is the controller that fetches keys, here from a server of the test's."""

import http.server
import threading
from functools import partial

import pytest

from tests.support.cli import Grigri

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
PORT = 8022  # The site has a network of its own, so it is free.


@pytest.fixture(scope="module", autouse=True)
def key_server_is_named_before_bootstrap():
    usual, named = Grigri.env.fget, {"GRIGRI_GITHUB_URL": f"http://127.0.0.1:{PORT}"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grigri, "env", property(lambda command: usual(command) | named))
        yield


def test_keys_are_imported(session, juju, tmp_path):
    (tmp_path / "ops.keys").write_text(KEY)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with session.site.network.entered():
        server = http.server.HTTPServer(("127.0.0.1", PORT), handler)
    with server:
        threading.Thread(target=server.serve_forever).start()
        done = juju.run("import-ssh-key", "gh:ops", "gh:nobody")
        server.shutdown()
    assert "knows nobody of that name" in done.stderr
    assert f"{KEY} gh:ops" in juju("ssh-keys", "--full")
