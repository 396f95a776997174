"""Makes one model call or tool call, and records what came of it."""

import logging
import re
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from signoff.agents.arguments.parameters import read_json_object
from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.context import MustWait, ToolContext, as_text
from signoff.agents.definitions.engine import Engine, Provider, Reply
from signoff.agents.definitions.tools import is_name
from signoff.agents.errors import ContextOverflow, InvalidArguments, ModelError, OutcomeUnknown
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal, new_id
from signoff.agents.journal.messages import CallSlot, Message, calls_in
from signoff.agents.limits import MAX_CALLS_PER_TURN, fit_result, storable
from signoff.agents.loop import compaction, engines
from signoff.agents.loop.material import gather, reply_with_media
from signoff.agents.loop.work import AskModel, Gather, Queued, RunTool, Work
from signoff.agents.models.model import Model
from signoff.agents.schemas.masking import Masker
from signoff.agents.user_code.calls import FAILURES, describe, in_thread, message_of
from signoff.agents.workflows.transitions import context_of, record_with_changes

log = logging.getLogger("signoff.agents")
_ToolEnd = e.Returned | e.Doubted | e.Paused
ReportLate = Callable[[e.ReturnedLate], None]
_NOBODY_TO_ASK = (
    "Error: the requester is a bot, so nobody can answer a question. "
    "Go on without it, or say in your answer what a person would need to supply."
)
_NO_REQUESTER = (
    "Error: the tool has a question for its requester, and this token names none. "
    "It needs a token that was made with --requester."
)


def warm_up(catalog: Catalog, default: Model) -> None:
    """Make the models' clients, so that a worker's first job doesn't wait for that."""
    for agent in catalog.agents.values():
        if isinstance(model := agent.provider or default, Model):
            model.warm_up()


def perform(
    journal: Journal, catalog: Catalog, work: Work, model: Model, report_late: ReportLate
) -> None:
    """Do and record the work. The caller records tool attempts and handles `ModelUnavailable`."""
    if isinstance(work, RunTool):
        record_with_changes(journal, catalog, _run_tool(journal, catalog, work, report_late))
        return
    if isinstance(work, Queued):
        work.choose(work)
        return
    if isinstance(work, Gather):
        gather(journal, catalog.reader)
        return
    try:
        _take_turn(journal, work, work.agent.provider or model)
    except ModelError as error:
        journal.record(e.Failed(why=fit_result(str(error))))


def _take_turn(journal: Journal, work: AskModel, provider: Engine | Provider) -> None:
    """Record the model's reply, or else a compaction, after which the turn is planned again."""
    if isinstance(provider, Provider) and compaction.keep_to_budget(journal, work, provider):
        return
    ask = provider.reply
    if isinstance(provider, engines.CompactedEngine):
        ask = partial(provider.reply, results=engines.last_results(journal, work.frame))
    try:
        _record_reply(journal, work, reply_with_media(journal, work, ask))
    except ContextOverflow as error:
        if isinstance(provider, Provider):
            compaction.after_overflow(journal, work, provider, error)
        elif isinstance(provider, engines.CompactedEngine):
            engines.after_overflow(journal, work, provider, error)
        else:
            raise


def _record_reply(journal: Journal, work: AskModel, reply: Reply) -> None:
    slots = list(calls_in(reply.items))
    if slots and reply.cut:
        raise ModelError(
            "The model's reply was cut off at its output limit, so none of its calls ran. "
            "Raise the limit in the model's options."
        )
    if len(slots) > MAX_CALLS_PER_TURN:
        raise ModelError(
            f"The model made {len(slots)} calls at once, and the limit is {MAX_CALLS_PER_TURN}. "
            "None of them ran."
        )
    _give_distinct_ids(slots, taken={slot.provider_id for slot in calls_in(work.frame.messages)})
    current = work.agent.step(work.frame.step)
    entry = e.Replied(
        frame=work.frame.id,
        goes_on=bool(current and (current.next or current.signals)) and not slots,
        items=reply.items,
        calls=tuple(new_id(6) for _ in slots),
        tokens=reply.tokens,
        cut=reply.cut,
        model=reply.model,
        engine=work.agent.engine_name,
        memory=reply.memory,
    )
    problems = [_sanitize_call(work, entry, slot.function) for slot in calls_in(entry.items)]
    journal.record(entry)
    for call_id, problem in zip(entry.calls, problems, strict=True):
        if problem:
            content = fit_result(f"Error: invalid arguments. {problem}")
            journal.record(e.Returned(call=call_id, content=content, outcome="invalid"))


def _sanitize_call(work: AskModel, entry: e.Replied, function: Message) -> InvalidArguments | None:
    """Note a call's secrets, and make it fit to replay: servers refuse a bad name or bad JSON."""
    if not is_name(function["name"]):
        function["name"] = re.sub(r"[^A-Za-z0-9_-]", "_", function["name"])[:56] + "_invalid"
    try:
        data = read_json_object(function["arguments"])
    except InvalidArguments as error:
        function["arguments"] = "{}"
        return error
    tool = work.agent.find_tool(function["name"])
    if tool and (secrets := tool.parameters.secrets_in(data)):
        try:
            entry.secrets += secrets + tool.parameters.parse(function["arguments"]).secrets
        except InvalidArguments:
            entry.stray_secrets += secrets
    return None


def _give_distinct_ids(slots: list[CallSlot], taken: set[str]) -> None:
    """Replace missing or repeated call ids, which providers send and then refuse in a history."""
    for slot in slots:
        given = slot.holder.get(slot.id_key)
        if not given or not isinstance(given, str) or given in taken:
            slot.holder[slot.id_key] = new_id(9)
        taken.add(slot.provider_id)


def _run_tool(
    journal: Journal, catalog: Catalog, work: RunTool, report_late: ReportLate
) -> _ToolEnd:
    call, attempt = work.call, work.call.progress.attempts
    context = context_of(journal, catalog, call, changes := e.PendingChanges())
    masker = Masker([*journal.state.info.valid_secrets, *work.arguments.secrets])

    def run() -> _ToolEnd:
        result = _invoke(work, context, masker)
        is_a_question = isinstance(result, e.Paused) and result.wait.kind == "question"
        if is_a_question and catalog.directory.is_bot(context.requester):
            result = e.Returned(call=call.id, content=_NOBODY_TO_ASK, outcome="error")
        elif is_a_question and journal.state.is_mcp_call and context.requester == API:
            result = e.Returned(call=call.id, content=_NO_REQUESTER, outcome="error")
        result.secrets = work.arguments.secrets
        has_changes = changes != e.PendingChanges()
        if isinstance(result, e.Returned) and result.outcome == "ok" and has_changes:
            result.wish = changes
        return result

    def came_late(finished: Future[_ToolEnd]) -> None:
        if isinstance(result := finished.result(), e.Returned):
            report_late(as_late(result, attempt))

    limit = work.tool.timeout.total_seconds()
    if wait([outcome := in_thread(run)], limit).done:
        return outcome.result()
    outcome.add_done_callback(came_late)
    why = f"The tool gave no result in {limit:g} s, and may still be running."
    return e.Doubted(call=call.id, why=why)


def _invoke(work: RunTool, context: ToolContext, masker: Masker) -> _ToolEnd:
    call = work.call
    try:
        value = work.tool.invoke(work.arguments, context)
    except MustWait as asked:
        terms = {"path": call.caller.path, "call": call.id, "tool": call.name, **asked.terms}
        return e.Paused(wait=e.WaitTerms(id=new_id(), **terms))
    except OutcomeUnknown as error:
        why = f"The tool doesn't know whether it happened. {message_of(error)}".strip()
        return e.Doubted(call=call.id, why=fit_result(why))
    except FAILURES as error:
        details = storable(masker.text(traceback.format_exc()))
        log.warning("%s raised in thread %s\n%s", call.name, context.thread_id, details)
        content = fit_result(f"Error: {call.name} raised {describe(error)}")
        return e.Returned(call=call.id, content=content, outcome="error")
    content = "Done." if value is None else fit_result(as_text(value))
    return e.Returned(call=call.id, content=content)


def as_late(result: e.Returned, attempt: int) -> e.ReturnedLate:
    kept = result.model_dump(include={"call", "content", "outcome", "secrets", "wish"})
    return e.ReturnedLate(attempt=attempt, **kept)
