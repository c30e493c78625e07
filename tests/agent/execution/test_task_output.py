import base64

import pytest

from grigri.agent.execution.commands import CommandResult
from grigri.domain.tasks import MAX_OUTPUT_BYTES
from grigri.wire.codec import encode
from grigri.wire.requests import MAX_REQUEST_BYTES


@pytest.mark.slow
def test_any_output_within_the_limit_fits_in_one_request():
    result = CommandResult("completed")
    result.stdout.add(zeros := bytes(MAX_OUTPUT_BYTES))
    result.stderr.add(zeros)
    end = result.as_end_of(1)
    assert len(encode(end)) < MAX_REQUEST_BYTES
    assert (end.status, end.results["stdout-encoding"]) == ("completed", "base64")
    assert base64.b64decode(end.results["stdout"]) == zeros
