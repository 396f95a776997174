"""The private reply that lets someone into the console."""

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor
from signoff.bot.app.oversight import sign_in
from signoff.bot.slack.listeners.context import ListenerContext
from signoff.bot.slack.render import blocks as b


def console_link(context: ListenerContext, actor: Actor) -> b.Message:
    if not context.url:
        raise Refused("The console has no address yet. An operator gives it one in SIGNOFF_URL.")
    link = f"{context.url}/console/sign-in?key={sign_in.new_link(context.deployment, actor)}"
    minutes = sign_in.LINK_MINUTES
    terms = f"It signs in as you, so keep it to yourself. It works once, for {minutes} minutes."
    blocks = [b.section(f"*<{b.escape(link)}|Open the console>*"), b.context(terms)]
    return b.Message("Your link to the console", blocks)
