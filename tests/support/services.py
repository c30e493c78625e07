"""Suites that need a service are left out by name on a laptop, and never in CI."""

import os

import pytest


def require(available, what):
    """Leave the calling test out unless `available`. `what` names the service and its cure."""
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}", pytrace=False)
    pytest.skip(f"needs {what}")
