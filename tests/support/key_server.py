"""Public SSH keys on loopback, for `import-ssh-key`."""

import contextlib
import http.server
import threading

from tests.support.cli import Grigri


@contextlib.contextmanager
def serving_keys(monkeypatch):
    """A stand-in for GitHub and Launchpad: the pages that it serves, by path."""
    pages = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        # As the proxy too, it keeps on loopback a command that would go to the real servers.
        names = ("GRIGRI_GITHUB_URL", "GRIGRI_LAUNCHPAD_URL", "http_proxy", "https_proxy")
        own = dict.fromkeys(names, f"http://127.0.0.1:{server.server_port}")
        usual = Grigri.env.fget
        env = property(lambda command: usual(command) | own | {"no_proxy": "127.0.0.1"})
        monkeypatch.setattr(Grigri, "env", env)
        yield pages
        server.shutdown()
