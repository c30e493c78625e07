"""Fuzzing of grigri's parsers and API. `python -m tests.fuzzing --help` says how to run it."""

TARGETS = {
    "placement": "grammars:placement",
    "constraints": "grammars:constraints",
    "charm-urls": "grammars:charm_urls",
    "queries": "queries:queries",
    "bundles": "documents:bundles",
    "metadata": "documents:metadata",
    "user-data": "documents:user_data",
    "hook-tools": "hook_tools:HookTools",
    "api": "api:Requests",
}
