"""Agents: what each can do, and the policies and hook rules that gate other programs' calls."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from signoff.bot.app.oversight import agents
from signoff.bot.console.context import caller, site
from signoff.bot.console.graphs.drawing import drawing_of

routes = Blueprint("agents", __name__)
routes.add_app_template_global(drawing_of)  # For graph.html, which other screens use too.


@routes.get("/agents")
def index() -> str:
    return render_template("agents/index.html", agents=agents.list_agents(*caller()))


@routes.get("/agents/<name>")
def show(name: str) -> ResponseReturnValue:
    try:
        agent, graph = agents.review_agent(*caller(), name)
    except agents.NoSuchAgent as error:
        return render_template("error.html", title="Not found", text=str(error)), 404
    model = site().settings.signoff_model
    return render_template("agents/show.html", agent=agent, graph=graph, default_model=model)


@routes.get("/policies")
def policies() -> str:
    return render_template("agents/policies.html", policies=agents.list_policies(*caller()))


@routes.get("/hooks")
def hooks() -> str:
    return render_template("agents/hooks.html", hooks=agents.list_hooks(*caller()))
