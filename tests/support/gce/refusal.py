"""An error as Compute Engine gives it, at once or at the end of an operation."""


class Refusal(Exception):
    def __init__(self, status, reason, message):
        super().__init__(message)
        self.status, self.reason, self.message = status, reason, message

    def as_reply(self):
        errors = [{"domain": "global", "reason": self.reason, "message": self.message}]
        return {"error": {"code": self.status, "message": self.message, "errors": errors}}

    def as_outcome(self):
        errors = [{"code": self.reason, "message": self.message}]
        return {"error": {"errors": errors}, "httpErrorStatusCode": self.status}


def not_found(path):
    return Refusal(404, "notFound", f"The resource '{path}' was not found")


def demand(condition, message):
    if not condition:
        raise Refusal(400, "invalid", message)
