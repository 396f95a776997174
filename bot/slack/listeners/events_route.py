"""The HTTP route on which Slack's signed requests arrive. Bolt verifies them."""

from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from slack_bolt import App, BoltRequest, BoltResponse
from werkzeug.wsgi import get_input_stream

from signoff.bot.slack.manifest import EVENTS_PATH


def with_events_route(others: WSGIApplication, app: App, *, has_secret: bool) -> WSGIApplication:
    """It stands before Flask, whose routing and contexts would cost a third as much again."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] != EVENTS_PATH:
            return others(environ, start_response)
        reply = _reply(app, environ, has_secret)
        status = HTTPStatus(reply.status)
        start_response(f"{status.value} {status.phrase}", list(reply.first_headers().items()))
        return [reply.body.encode()]

    return serve


def _reply(app: App, environ: WSGIEnvironment, has_secret: bool) -> BoltResponse:
    if environ["REQUEST_METHOD"] != "POST":
        return BoltResponse(status=405, body="Slack posts here.", headers={"Allow": "POST"})
    # With no secret, anyone could sign. Bolt would answer a timestamp of letters with a 500.
    timestamp = environ.get("HTTP_X_SLACK_REQUEST_TIMESTAMP", "")
    if not (has_secret and timestamp.isdecimal() and len(timestamp) < 20):
        return BoltResponse(status=401, body={"error": "invalid request"})
    headers = {
        "content-type": environ.get("CONTENT_TYPE", ""),
        "x-slack-request-timestamp": timestamp,
        "x-slack-signature": environ.get("HTTP_X_SLACK_SIGNATURE", ""),
    }
    try:
        body = get_input_stream(environ).read().decode(errors="replace")
        incoming = BoltRequest(body=body, headers=headers)
    except (ValueError, TypeError, AttributeError, LookupError):
        return BoltResponse(status=400, body={"error": "invalid request"})
    return app.dispatch(incoming)
