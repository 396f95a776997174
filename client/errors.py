"""What can go wrong between a caller and Signoff."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from signoff.client.outcome import Outcome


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


class NotApproved(ClientError):
    """The action must not run. `outcome` has the status, who decided and their reason."""

    def __init__(self, message: str, outcome: "Outcome") -> None:
        super().__init__(message, outcome)  # Both, so that it can be pickled.
        self.outcome = outcome

    def __str__(self) -> str:
        return str(self.args[0])


class TimedOut(NotApproved):
    """Nobody decided in time. The card is withdrawn, unless `outcome` is still pending."""
