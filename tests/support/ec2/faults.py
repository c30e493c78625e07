"""How the stand-in fails."""

from xml.sax.saxutils import escape


class Refusal(Exception):
    def __init__(self, code, message, status=400):
        super().__init__(code)
        self.status = status
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        self.body = (
            f"<Response><Errors>{error}</Errors><RequestID>1</RequestID></Response>".encode()
        )


THROTTLED = Refusal("RequestLimitExceeded", "Request limit exceeded.", 503)
HANG_UP = ConnectionAbortedError()
