"""The HTTP routes, other than Slack's."""

from flask import Flask, Response
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from signoff.bot.app.actor import Deployment
from signoff.bot.app.callers import rights
from signoff.bot.config.settings import Settings
from signoff.bot.http.api.auth import CHALLENGE, SEND_TOKEN, authenticate
from signoff.bot.http.api.routes import Api
from signoff.bot.http.metrics import Metrics
from signoff.store import tokens
from signoff.store.database.database import StoreUnavailable
from signoff.store.operations.health_probe import HealthProbe
from signoff.store.threads.requests import Unauthenticated


def build_routes(deployment: Deployment, settings: Settings) -> Flask:
    routes, probe = Flask(__name__), HealthProbe(deployment.database)
    collector = Metrics(deployment, settings.signoff_model, settings.signoff_prices)
    routes.json.sort_keys = False  # type: ignore[attr-defined]
    routes.register_blueprint(Api(deployment, settings).routes())

    @routes.get("/metrics")
    def metrics() -> ResponseReturnValue:
        try:
            if actor := authenticate(deployment, settings):
                rights.require(actor, "metrics")
            # A token for something else mustn't lock out a scraper that has never needed one.
            elif settings.signoff_api_token or tokens.any_made(deployment.database, "metrics"):
                raise Unauthenticated(SEND_TOKEN)
            return Response(generate_latest(collector), content_type=CONTENT_TYPE_PLAIN_0_0_4)
        except Unauthenticated as error:
            return f"{error}\n", 401, CHALLENGE
        except rights.Forbidden as error:
            return f"{error}\n", 403
        except StoreUnavailable:
            return "The database is unavailable.\n", 503

    @routes.get("/healthz")
    def health() -> ResponseReturnValue:
        if probe.is_writable():
            return {"status": "ok"}
        return {"status": "the database is unavailable"}, 503

    return routes
