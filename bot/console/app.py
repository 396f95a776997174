"""The console as a Flask app of its own, and how it is served under /console."""

from collections.abc import Callable, Iterable
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, g, redirect, url_for
from jinja2 import StrictUndefined
from werkzeug import Response

from signoff.bot.config.slash_command import slash
from signoff.bot.console import access, csrf, errors, formats
from signoff.bot.console.context import Site
from signoff.bot.console.notices import take_notice
from signoff.bot.console.screens import agents, inbox, operations, overview, thread, threads
from signoff.bot.views import text

PATH = "/console"
_SCREENS = (inbox, threads, thread, overview, agents, operations)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def build_console(site: Site) -> Flask:
    app = Flask(__name__)
    app.extensions["signoff"] = site
    app.config["MAX_FORM_MEMORY_SIZE"] = None  # The server limits the whole body.
    app.jinja_options = {
        "autoescape": True,
        "finalize": formats.printable,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    for each in (*formats.FILTERS, text.one_line):
        app.add_template_filter(each)
    for function in (csrf.csrf_token, formats.this_page, take_notice, slash):
        app.add_template_global(function)
    app.context_processor(lambda: {"visitor": g.get("visitor"), "screens": app.blueprints})
    app.before_request(csrf.require_own_form)
    app.after_request(_with_headers)
    for module in (access, errors, *_SCREENS):
        app.register_blueprint(module.routes)
    app.add_url_rule("/", "home", lambda: redirect(url_for("inbox.index")))
    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def mount(server: Flask, console: Callable[[], Flask]) -> None:
    """Serves a console under /console. It is asked for each time, as the demo replaces its own."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        app = console()
        # A proxy takes off the public address's own path, and links must put it back.
        prefix = unquote(
            urlsplit(app.extensions["signoff"].settings.signoff_url or "").path, "latin-1"
        )
        rest = environ["PATH_INFO"].removeprefix(PATH) or "/"
        return app({**environ, "SCRIPT_NAME": prefix + PATH, "PATH_INFO": rest}, start_response)

    def view(rest: str = "") -> WSGIApplication:
        return serve

    for rule in (PATH, f"{PATH}/", f"{PATH}/<path:rest>"):
        server.add_url_rule(rule, "console", view, methods=["GET", "POST"])
