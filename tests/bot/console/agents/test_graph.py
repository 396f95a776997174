"""An agent's graph is legible at any size, and shows where a thread is and has been."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
from bs4 import BeautifulSoup
from flask import render_template_string

from signoff import Agent, Approval, Handoff, Signal, Step
from signoff.agents.definitions.catalog import Catalog
from signoff.bot.console.app import build_console
from signoff.bot.console.graphs import layout
from signoff.bot.console.graphs.drawing import drawing_of
from signoff.bot.views.oversight.graph import graph_of
from tests.bot.console.agents.kit import NAMES, front_desk, long_workflow, named
from tests.support.console import text_of
from tests.support.world import MORGAN

MACRO = '{% import "graph.html" as graphs %}{{ graphs.drawing(graph, **progress) }}'


def graph(agent):
    return graph_of(agent, Catalog([agent], approvers=[MORGAN]))


def drawn(agent, **progress):
    with build_console(None).test_request_context():
        html = render_template_string(MACRO, graph=graph(agent), progress=progress)
    return BeautifulSoup(html, "html.parser")


def texts(html, selector):
    return [text_of(each) for each in html.select(selector)]


def taken(agent, **progress):
    drawing = drawing_of(graph(agent), **progress)
    edges = [edge for edge, _ in drawing.arrows if drawing.progress.has_taken(edge)]
    return {tuple(end.name or end.tools[0] for end in (it.source, it.target)) for it in edges}


def crowded():
    return Agent("big", "big", [named(name, approval=name[0] == "s") for name in NAMES])


def all_to_all():
    agents = [Agent(f"agent_{n}", "", [named(f"tool_{n}")]) for n in range(6)]
    for agent in agents:
        agent.handoffs += [Handoff(it, approval=it is agents[0]) for it in agents]
    return agents[0]


@pytest.mark.parametrize(
    "make", [front_desk, long_workflow, crowded, all_to_all, lambda: Agent("alone")]
)
def test_no_box_overlaps_another_or_leaves_the_picture(make):
    drawing = drawing_of(its := graph(make()))

    assert (len(drawing.boxes), len(drawing.arrows)) == (len(its.nodes), len(its.edges))
    for box in drawing.boxes:
        assert 0 < box.x < drawing.width - box.width
        assert 0 < box.y < drawing.height - box.height
    for a, b in combinations(drawing.boxes, 2):
        is_beside = a.x + a.width <= b.x or b.x + b.width <= a.x
        assert is_beside or a.y + a.height <= b.y or b.y + b.height <= a.y


def test_a_hundred_tools_are_two_boxes_that_show_what_was_called():
    html = drawn(crowded(), current=("big", None), called={("big", NAMES[-1])})

    assert texts(html, ".picture .line-more") == ["and 45 more", "and 45 more"]
    assert texts(html, ".picture .called") == [NAMES[-1]]
    assert all(name in text_of(html.details) for name in NAMES)


def test_the_current_step_and_the_path_are_marked_in_words_and_numbers():
    visited = [("pipeline", f"step_{n}") for n in (0, 1, 2, 3, 4, 1)]
    progress = {"current": visited[-1], "visited": visited, "called": {("pipeline", "finish_0")}}
    html = drawn(long_workflow(), **progress)

    assert texts(html, ".current text") == ["step_1", "2", "now"]
    assert texts(html, ".step.reached .name") == [f"step_{n}" for n in range(5)]
    assert "Step step_1 of pipeline (the thread is here now)" in text_of(html.details)
    assert taken(long_workflow(), **progress) == {
        *(("pipeline", "step_0"), ("step_0", "finish_0"), ("finish_0", "step_1")),
        *(("step_1", "step_2"), ("step_2", "step_3"), ("step_4", "step_1")),
    }


def test_the_path_goes_through_sub_agents_and_handoffs():
    visited = [("desk", None), ("clerk", None), ("desk", None), ("fraud", None)]
    called = {("desk", "clerk"), ("clerk", "file_away"), ("desk", "handoff_to_fraud")}

    assert taken(front_desk(), current=visited[-1], visited=visited, called=called) == {
        *(("desk", "clerk"), ("clerk", "file_away")),
        *(("desk", "handoff_to_fraud"), ("handoff_to_fraud", "fraud")),
    }


def test_places_and_tools_that_a_deploy_removed_are_passed_over():
    html = drawn(front_desk(), current=("desk", "gone"), called={("old", "tool")})

    assert texts(html, ".reached .name") == ["desk"]


def test_signals_to_one_step_share_an_arrow():
    first = Step("a", next=["b"], signals=[Signal("yes", "b"), Signal("no", "b")])

    html = drawn(Agent("flow", steps=[first, Step("b")]))

    assert texts(html, ".picture .edge text") == ["signal yes or no, or a tool"]


def test_it_names_no_approver_and_needs_no_inline_style():
    html = drawn(Agent("desk", tools=[named("pay", approval=Approval([MORGAN], quorum=2))]))

    assert texts(html, ".line-gate") == ["2 approvals"]
    assert MORGAN not in str(html)
    assert html.select("[style], style") == []


def test_graphs_are_laid_out_from_many_threads_at_once():
    graphs = [graph(long_workflow(count)) for count in range(2, 10)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(drawing_of, graphs))
    layout._run.cache_clear()

    assert all(each.boxes for each in together)
    assert [each.boxes for each in together] == [drawing_of(each).boxes for each in graphs]


def test_if_the_layout_fails_the_text_is_shown_and_the_next_try_is_afresh(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(layout, "_source", lambda *given: "not a graph {")
        html = drawn(front_desk())

    assert "couldn't be drawn" in text_of(html)
    assert "May hand the thread to fraud" in text_of(html.select_one("details[open]"))
    assert drawn(front_desk()).select(".picture")
