"""What can go wrong between a caller and Signoff."""


class ClientError(Exception):
    """Anything that the client raises."""


class Unreachable(ClientError):
    """Signoff didn't answer, however often it was tried. The request may have been committed."""


class RequestRefused(ClientError):
    """Signoff answered with an error, whose HTTP code is `status`."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class NotSignoff(Unreachable):
    """What answers at the address isn't Signoff, or can't prove it. Waiting wouldn't help."""
