"""The stand-in's HTTPS side: authentication, paging and faults."""

import base64
import datetime
import ipaddress
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from grigri.domain.cloud import CloudSpec
from tests.support.cloudsigma.account import Account, Refusal

LOGIN = {"auth-type": "userpass", "username": "ops@example.com", "password": "pass:word"}
_PAGE = 4  # The service gives all for limit=0. This does not, so that paging is always tried.


class CloudSigma:
    def __init__(self, folder, guests=None):
        self.account = Account(guests)
        self.refusals = {}  # by the start of "METHOD path?query"; each is used once
        self.changes = 0
        self.lose_reply_to = None  # the number of a change, which is made all the same
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.service = self
        certificate, tls = _identity(folder)
        self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        endpoint = f"https://127.0.0.1:{self._http.server_port}/api/2.0/"
        config = {"ca-certificates": [certificate]}
        self.spec = CloudSpec("sigma", "cloudsigma", "zrh", endpoint, config, "ops", LOGIN)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def serve(self, method, target, headers, body):
        """The status and the document, or None for a reply that is lost."""
        with self._lock:
            try:
                reply = self._answer(method, target, headers, body)
            except Refusal as refusal:
                return refusal.status, refusal.body
            self.changes += method != "GET"
            return None if method != "GET" and self.changes == self.lose_reply_to else reply

    def _answer(self, method, target, headers, body):
        secret = base64.b64encode(f"{LOGIN['username']}:{LOGIN['password']}".encode()).decode()
        if headers["Authorization"] != f"Basic {secret}":
            raise Refusal(401, "permission", "Authorization required")
        url = urlsplit(target)
        if not (url.path.startswith("/api/2.0/") and url.path.endswith("/")):
            raise Refusal(404, "notexist", "Not found")
        if body and headers["Content-Type"] != "application/json":
            raise Refusal(415, "validation", "Unsupported media type")
        for start in list(self.refusals):
            if f"{method} {target.removeprefix('/api/2.0')}".startswith(start):
                raise self.refusals.pop(start)
        query, path = dict(parse_qsl(url.query)), url.path.split("/")[3:-1]
        status, found = self.account.answer(method, path, query, json.loads(body or "null"))
        if isinstance(found, list):
            offset = int(query.get("offset", 0))
            meta = {"limit": _PAGE, "offset": offset, "total_count": len(found)}
            found = {"meta": meta, "objects": found[offset : offset + _PAGE]}
        return status, json.loads(json.dumps(found))


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle_request(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if reply := self.server.service.serve(self.command, self.path, self.headers, body):
            status, document = reply
            text = document if isinstance(document, str) else json.dumps(document)
            content = b"" if document is None else text.encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_DELETE = handle_request

    def log_message(self, *_):
        pass


def _identity(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=stand-in"), datetime.timedelta(days=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    public = draft.add_extension(host, False).sign(key, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "cloudsigma.pem").write_bytes(public + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cloudsigma.pem")
    return public.decode(), tls
