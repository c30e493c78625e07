"""The page that stands in for the dashboard while the controller, which has its files, is away."""

from base64 import b64encode
from hashlib import sha256

import httpx

# A reload keeps the address's fragment, and the tab's login.
_SCRIPT = """
async function retry() {
  const response = await fetch(location.pathname).catch(() => null);
  if (response?.ok) location.reload();
  else setTimeout(retry, 1000);
}
retry();
"""
_STYLE = """
:root { color-scheme: light dark; font: 14px/1.45 system-ui, sans-serif; }
body { max-width: 340px; margin: 16vh auto; padding: 0 20px; }
"""
_PAGE = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Reconnecting · grigri</title>
<style>{_STYLE}</style>
<h1>Reconnecting</h1>
<p role="alert">Cannot reach the controller; <code>grigri status</code> says more.</p>
<p>The dashboard opens by itself when the controller is back.</p>
<script>{_SCRIPT}</script>
</html>
"""


def reconnecting_page() -> httpx.Response:
    policy = (
        f"default-src 'none'; script-src {_source(_SCRIPT)}; style-src {_source(_STYLE)}; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
    return httpx.Response(503, html=_PAGE, headers=headers)


def _source(inline: str) -> str:
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"
