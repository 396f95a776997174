"""What a model was sent on one turn, written again by the code that wrote the real request.

The journal has the conversation. The instructions, tools and options are those of today's catalog.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.engine import Prompt
from signoff.agents.errors import InvalidArguments
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.messages import Message, calls_in, text_in
from signoff.agents.journal.quoting import media_in
from signoff.agents.journal.tree import Frame
from signoff.agents.loop.work import AskModel
from signoff.agents.models.model import Model, options_for
from signoff.agents.models.request import write_request
from signoff.agents.workflows.forks import at_checkpoint
from signoff.bot.views.oversight.thread.request_masking import RequestMasker, without_credentials
from signoff.bot.views.oversight.thread.usage import spans
from signoff.bot.views.timeline import show_path
from signoff.store.threads.journals import StoredThread

_AS_DEFINED_NOW = (
    "The conversation, step and state are from the journal. The instructions, tools and options "
    "aren't recorded: these are today's, and may have changed since."
)
_OTHER_FORM = "A server that refused this form was sent the same turn in a plainer one."
_ONLY_THE_CONVERSATION = "This is only the conversation, as the journal has it."


class Said(NamedTuple):
    role: str  # "user", "assistant" or "tool".
    text: str
    calls: tuple[tuple[str, str], ...] = ()  # Each one's tool and arguments.
    tool: str = ""  # Whose result it is.


class ModelInput(NamedTuple):
    agent: str
    messages: list[Said]
    calls: list[tuple[str, str]]  # Those that came back: each one's tool and arguments.
    caveats: list[str]
    instructions: str = ""
    tools: tuple[Message, ...] = ()
    body: Message | None = None  # The whole request, if it can be written and may be seen.


def model_input(
    thread: StoredThread, catalog: Catalog, default: Model, checkpoint: int, *, whole: bool
) -> ModelInput:
    """The input of the reply at a checkpoint. Unless `whole`, only its conversation.

    The rest, and a model's reasoning, can tell how an agent is set up.
    """
    reply = thread.journal.entries[checkpoint - 1]
    assert isinstance(reply, e.Replied)
    then, span = at_checkpoint(thread.journal, checkpoint - 1), spans(thread)[checkpoint]
    then.clock = lambda: span.start
    frame = then.state.frame(reply.frame)
    work, caveats = _work(then, catalog, frame, reply, default)
    prompt, options = Prompt(frame, "", []), {}
    if work:
        provider = work.agent.provider
        prompt = work.prompt
        options = options_for(provider if isinstance(provider, Model) else default, prompt)
        then.clock = lambda: span.end
        if AskModel.of(then, frame, work.agent).prompt.instructions != prompt.instructions:
            caveats.append("The time in the instructions is the earliest that it can have been.")
    withheld = then.state.info.withheld.get(frame.agent, [])
    if any(each["id"] not in withheld for each in media_in(frame.messages)):
        caveats.append("The contents of images and PDFs are left out here.")
    prompt = replace(prompt, read_file=lambda file_id: None if file_id in withheld else b"")
    # A reply is kept as it came, so it tells which API was in use then.
    api = "responses" if any("type" in item for item in reply.items) else "chat"
    options = without_credentials(options) | ({"model": reply.model} if reply.model else {})
    _, body, tools = write_request(api, prompt, options)
    masker, key = RequestMasker(thread.state), "input" if api == "responses" else "messages"
    body = masker.request(body, key)
    calls = [each for said in _conversation(masker.history(reply.items)) for each in said.calls]
    shown = ModelInput(show_path(frame.path), list(_conversation(body[key])), calls, caveats)
    if not work:
        return shown
    if not whole:
        return shown._replace(caveats=["Only admins and auditors see its instructions and tools."])
    instructions, functions = masker.value(prompt.instructions), masker.value(tools.functions)
    return shown._replace(instructions=instructions, tools=tuple(functions), body=body)


def _work(
    then: Journal, catalog: Catalog, frame: Frame, reply: e.Replied, default: Model
) -> tuple[AskModel | None, list[str]]:
    """The turn as it would be planned today, if it can be, and how that may differ."""
    agent = catalog.agent_at(frame.path)
    if reply.engine != "native":
        why = f"{reply.engine} took this turn, and wrote a request that Signoff never sees"
    elif agent is None or agent.engine:
        why = f"The agent {frame.agent} is no longer defined as it was"
    elif frame.step and not agent.step(frame.step):
        why = f"The step {frame.step} is no longer defined"
    elif type(agent.provider or default).reply is not Model.reply:
        why = f"The model of {agent.name} is a class that writes its own requests"
    else:
        try:
            work = AskModel.of(then, frame, agent)
        except InvalidArguments:
            why = f"The state of that time no longer fits {agent.name}"
        else:
            caveats = [_AS_DEFINED_NOW, _OTHER_FORM]
            if absent := catalog.absent_at(frame.path):
                caveats.append(
                    f"The tools of {', '.join(absent)} are missing: it hasn't connected."
                )
            return work, caveats
    return None, [f"{why}, so its instructions and tools can't be shown. {_ONLY_THE_CONVERSATION}"]


def _conversation(history: list[Message]) -> Iterator[Said]:
    """Either API's history, without its instructions or any reasoning."""
    tools: dict[str, str] = {}
    for item in history:
        if item.get("role") == "user":
            yield Said("user", _words(item["content"]))
        elif item.get("role") == "tool":
            yield Said("tool", item["content"], tool=tools.get(item["tool_call_id"], ""))
        elif item.get("type") == "function_call_output":
            yield Said("tool", item["output"], tool=tools.get(item["call_id"], ""))
        else:
            slots = list(calls_in([item]))
            tools |= {slot.provider_id: slot.function["name"] for slot in slots}
            calls = tuple((slot.function["name"], slot.function["arguments"]) for slot in slots)
            if (text := text_in([item])) or calls:
                yield Said("assistant", text, calls)


def _words(content: str | list[dict[str, Any]]) -> str:
    if isinstance(content, str):
        return content
    kinds = {"image_url": "an image", "input_image": "an image"}
    return "".join(
        part["text"] if "text" in part else f"\n[Attached: {kinds.get(part['type'], 'a PDF')}]\n"
        for part in content
    )
