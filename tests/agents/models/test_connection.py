"""After a model's first request the openai client writes no more, and no server can tell."""

import functools
import threading
from unittest import mock

import flask
import httpx2
import pytest
from openai import OpenAI

from signoff import Agent, Model, ModelUnavailable
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import ModelError
from signoff.agents.loop.execution import warm_up
from signoff.testing import ModelServer, Raw
from tests.agents.models.kit import ask
from tests.support.scripts import plays


@pytest.fixture
def written(monkeypatch):
    """The paths of the requests that an openai client has written."""
    paths, build = [], httpx2.Client.build_request

    def noting(client, **options):
        paths.append(options["url"])
        return build(client, **options)

    monkeypatch.setattr(httpx2.Client, "build_request", noting)
    return paths


def short_and_stock(url, **options):
    """Two models that have each been asked once. One has handed its client out."""
    models = [Model("m", base_url=url, **options) for _ in range(2)]
    assert models[1].client
    for model in models:
        ask(model)
    return models


@pytest.mark.parametrize("query", ["", "?api-version=2024-10-21"])
def test_later_requests_are_the_same_on_the_wire(bench, api, query, written):
    url, seen = bench.server.base_url + query, []

    def script(turn):
        request = flask.request
        seen.append((request.url, list(request.headers), request.get_data()))
        return Raw({"error": "Later"}, 503, {"Set-Cookie": f"route={turn.request}"})

    bench.server.script = plays()
    models = short_and_stock(url, api=api, api_key="key", headers={"X-Title": "Signoff"})
    bench.server.script = script
    for model in models:
        for text in ("a", "longer", "z"):
            with pytest.raises(ModelUnavailable):
                ask(model, [{"role": "user", "content": text}])

    assert seen[:3] == seen[3:]
    assert ("Cookie", "route=longer") in seen[2][1]
    assert len(written) == 2 + 3


def test_a_cookie_among_the_models_headers_goes_with_every_request(bench):
    cookies = []
    bench.server.script = lambda turn: cookies.append(flask.request.headers.get("Cookie")) or "Hi"
    model = Model("m", base_url=bench.server.base_url, headers={"cookie": "session=1"})

    ask(model)
    ask(model)

    assert cookies == ["session=1"] * 2


@pytest.mark.parametrize("method", ["post", "request"])
def test_what_patches_the_clients_class_sees_every_request(bench, monkeypatch, method):
    bench.server.script = plays()
    model, seen, stock = Model("m", base_url=bench.server.base_url), [], getattr(OpenAI, method)
    ask(model)

    @functools.wraps(stock)
    def traced(*arguments, **options):
        seen.append(method)
        return stock(*arguments, **options)

    monkeypatch.setattr(OpenAI, method, traced)
    ask(model)
    ask(model)

    assert len(seen) == 2


def test_a_mock_in_place_of_the_clients_class_gets_the_requests(bench):
    bench.server.script = plays()
    ask(Model("m", base_url=bench.server.base_url))

    with mock.patch("openai.OpenAI") as made:
        made().post.return_value = "From the mock"
        with pytest.raises(ModelUnavailable, match="From the mock"):
            ask(Model("m", base_url=bench.server.base_url))


@pytest.mark.parametrize(
    "reply",
    [
        Raw({"error": {"message": "Slow down"}, "message": "Other"}, 429, {"Retry-After": "7"}),
        Raw({"message": "No such model"}, 404),
        Raw(" <h1>Bad gateway</h1>\n", 502),
        Raw("", 500),
        Raw("", 304),
    ],
)
def test_later_errors_are_the_same(bench, reply):
    bench.server.script = plays()
    models, errors = short_and_stock(bench.server.base_url), []
    bench.server.script = plays(reply)
    for model in models:
        with pytest.raises((ModelError, ModelUnavailable)) as caught:
            ask(model)
        errors.append((caught.type, str(caught.value), vars(caught.value)))

    assert errors[0] == errors[1]


def test_a_later_request_meets_a_slow_or_a_stopped_server_in_the_same_way():
    answer = threading.Event()
    with ModelServer(plays()) as server:
        model = Model("m", base_url=server.base_url, timeout=2)
        ask(model)
        server.script = lambda turn: answer.wait(30) and "Late"
        with pytest.raises(ModelUnavailable, match="Request timed out"):
            ask(model)
        answer.set()

    with pytest.raises(ModelUnavailable, match="Connection error"):
        ask(model)


def test_retries_and_a_changed_client_still_apply(bench):
    timeouts = []

    def script(turn):
        timeouts.append(int(flask.request.headers["X-Stainless-Read-Timeout"]))
        return Raw({}, 500, {"Retry-After-Ms": "1"}) if len(timeouts) == 2 else "Hi"

    bench.server.script = script
    retrying = Model("m", base_url=bench.server.base_url, timeout=10, max_retries=1)
    changed = Model("m", base_url=bench.server.base_url, timeout=20)
    for model in (retrying, retrying, changed):
        ask(model)
    changed.client.timeout = 30
    ask(changed)

    assert timeouts == [10, 10, 10, 20, 30]


def test_warming_up_makes_the_clients_in_use_and_leaves_errors_to_the_first_turn(bench):
    default, own, broken = bench.model(), bench.model(), bench.model(api_key="“key”")

    warm_up(Catalog([Agent("a", model=own), Agent("b", model=broken)]), default)

    assert ["_connection" in vars(each) for each in (default, own)] == [False, True]
    with pytest.raises(ModelError, match="curly quote"):
        ask(broken)
