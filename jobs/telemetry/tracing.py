"""OpenTelemetry spans, named by the GenAI conventions. They hold no arguments and no text.

Ids are derived from the thread's, so one trace spans every pause and process with nothing stored.
A span is made from the journal once its end is committed, so a crash loses no attempt's span.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal, idempotency_key, span_id
from signoff.agents.journal.tree import Call, Frame, Wait
from signoff.agents.loop.work import AskModel, Gather, Queued, Work
from signoff.jobs.telemetry.observer import Observer
from signoff.store.derived.projections import ended_by

log = logging.getLogger("signoff.jobs")
_ROOT = "thread"
_preset_ids: ContextVar[trace.SpanContext | None] = ContextVar("preset_ids", default=None)


class _PresetIdGenerator(RandomIdGenerator):
    def generate_span_id(self) -> int:
        return ids.span_id if (ids := _preset_ids.get()) else super().generate_span_id()

    def generate_trace_id(self) -> int:
        return ids.trace_id if (ids := _preset_ids.get()) else super().generate_trace_id()


def _ids(journal: Journal, name: str) -> trace.SpanContext:
    trace_id = int(hashlib.sha256(journal.thread_id.encode()).hexdigest()[:32], 16)
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.SpanContext(trace_id, int(span_id(journal.thread_id, name), 16), False, sampled)


def _parent_context(journal: Journal, frame: Frame) -> Context:
    parent = trace.NonRecordingSpan(_ids(journal, frame.id or _ROOT))
    return trace.set_span_in_context(parent, Context())


class Tracing(Observer):
    def __init__(
        self, exporter: SpanExporter, catalog: Catalog, default_model: str, environment: str
    ) -> None:
        self._catalog = catalog
        self._default_model = default_model
        self._environment = {"deployment.environment.name": environment}
        resource = Resource.create(self._environment)
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "signoff"}))
        self._provider = TracerProvider(ALWAYS_ON, resource, id_generator=_PresetIdGenerator())
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("signoff")

    def close(self) -> None:
        self._provider.shutdown()

    @contextmanager
    def working(self, journal: Journal, work: Work) -> Iterator[None]:
        if isinstance(work, Gather | Queued):
            yield
            return
        if not isinstance(work, AskModel):
            # So that the spans of a tool's own instrumented code fall under its span.
            attempt = _ids(journal, f"{work.call.id}/{work.call.progress.attempts}")
            with trace.use_span(trace.NonRecordingSpan(attempt)):
                yield
            return
        attributes, before = self._common(journal, work.frame), len(journal.entries)
        provider = work.agent.engine_name if work.agent.engine else "openai"
        with self._tracer.start_as_current_span(
            f"chat {attributes['gen_ai.request.model']}",
            _parent_context(journal, work.frame),
            trace.SpanKind.CLIENT,
            attributes | {"gen_ai.operation.name": "chat", "gen_ai.provider.name": provider},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            finally:
                match [it for it in journal.entries[before:] if not isinstance(it, e.Withheld)]:
                    case [e.Replied() | e.Compacted() as reply, *_]:
                        span.set_attribute("gen_ai.response.model", reply.model)
                        span.set_attribute("gen_ai.usage.input_tokens", reply.tokens[0])
                        span.set_attribute("gen_ai.usage.output_tokens", reply.tokens[1])
                    case outcome:
                        _mark_failed(span, "failed" if outcome else "unavailable")

    def committed(self, journal: Journal, since: int) -> None:
        super().committed(journal, since)
        try:
            for index in range(since, len(journal.entries)):
                self._end_spans(journal, index)
            for wait, end in ended_by(journal.state, journal.entries[since:]):
                self._wait_span(journal, wait, end)
        except Exception:  # The commit stands, and its caller must hear that it does.
            log.exception("The spans of %s could not be made", journal.thread_id)

    def _end_spans(self, journal: Journal, index: int) -> None:
        entry, calls = journal.entries[index], journal.state.calls
        match entry:
            case e.Replied(frame=str(opener), calls=()):
                self._agent_span(journal, calls[opener], entry.at, None)
            case e.Returned() if calls[entry.call].frame:
                self._agent_span(journal, calls[entry.call], entry.at, entry.outcome)
            case e.Returned() | e.Doubted():
                outcome = getattr(entry, "outcome", "unknown")
                self._attempt_span(journal, index, calls[entry.call], outcome)
            case e.Paused(wait=e.WaitTerms(call=str(call_id), kind="question" | "timer")):
                self._attempt_span(journal, index, calls[call_id], "ok")
            case e.HandedOff():
                call, to = calls[entry.call], {"signoff.handoff.to": entry.to}
                name, attributes = f"handoff {entry.to}", self._of_call(journal, call) | to
                self._span(journal, call.id, call.caller, name, attributes, entry.at, entry.at)
        if _ends_thread(entry) and not any(map(_ends_thread, journal.before(index))):
            first = Frame(journal.state.info.first_owner, [])
            attributes = self._common(journal, first) | {"gen_ai.operation.name": "invoke_agent"}
            name, start = f"invoke_agent {first.agent}", journal.entries[0].at
            error = "failed" if isinstance(entry, e.Failed) else None
            self._span(journal, _ROOT, None, name, attributes, start, entry.at, error)

    def _agent_span(self, journal: Journal, call: Call, end: datetime, error: str | None) -> None:
        earlier = journal.before()
        start = next(it.at for it in earlier if isinstance(it, e.Delegated) and it.call == call.id)
        attributes = self._of_call(journal, call) | self._common(journal, call.frame or call.caller)
        attributes["gen_ai.operation.name"] = "invoke_agent"
        name = f"invoke_agent {call.name}"
        self._span(journal, call.id, call.caller, name, attributes, start, end, error)

    def _attempt_span(self, journal: Journal, index: int, call: Call, outcome: str) -> None:
        """Makes the span of a tool's attempt, if the entry at `index` ended one."""
        earlier = journal.before(index)
        last = next(filter(lambda each: _call_of(each) == call.id, earlier), None)
        if not isinstance(last, e.Attempted):
            return
        attributes = self._of_call(journal, call) | {
            "gen_ai.operation.name": "execute_tool",
            "signoff.attempt": last.attempt,
            "signoff.idempotency_key": idempotency_key(journal.thread_id, call.id),
        }
        key, name = f"{call.id}/{last.attempt}", f"execute_tool {call.name}"
        times, error = (last.at, journal.entries[index].at), None if outcome == "ok" else outcome
        self._span(journal, key, call.caller, name, attributes, *times, error)

    def _wait_span(self, journal: Journal, wait: Wait, end: e.Decided) -> None:
        call = journal.state.calls.get(wait.terms.call or "")
        frame = call.caller if call else Frame(wait.terms.path[-1], [])
        attributes = self._of_call(journal, call) if call else self._common(journal, frame)
        attributes |= {"signoff.verdict": end.verdict, "signoff.decided_by": end.by or ""}
        name = f"wait {wait.terms.kind}"
        self._span(journal, wait.terms.id, frame, name, attributes, wait.opened_at, end.at)

    def _common(self, journal: Journal, frame: Frame) -> dict[str, Any]:
        agent = self._catalog.agents.get(frame.agent)
        return self._environment | {
            "gen_ai.agent.name": frame.agent,
            "gen_ai.conversation.id": journal.thread_id,
            "gen_ai.request.model": (agent and agent.model_name) or self._default_model,
        }

    def _of_call(self, journal: Journal, call: Call) -> dict[str, Any]:
        tool = self._catalog.tool_at(call.caller.path, call.name)
        gates = {each.terms.gate: each.terms for each in call.progress.waits}
        gates.pop(None, None)  # Waits that aren't approvals.
        policy = (f"{terms.quorum} of {','.join(terms.approvers)}" for terms in gates.values())
        return self._common(journal, call.caller) | {
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.call.id": call.id,
            "signoff.risk": (tool and tool.risk) or "undeclared",
            "signoff.policy": "; then ".join(policy) or "no approval needed",
        }

    def _span(
        self,
        journal: Journal,
        key: str,
        parent: Frame | None,
        name: str,
        attributes: dict[str, Any],
        start: datetime,
        end: datetime,
        error: str | None = None,
    ) -> None:
        context = _parent_context(journal, parent) if parent else Context()
        token = _preset_ids.set(_ids(journal, key))
        span = self._tracer.start_span(name, context, attributes=attributes, start_time=_ns(start))
        _preset_ids.reset(token)
        if error:
            _mark_failed(span, error)
        span.end(_ns(end))


def _call_of(entry: e.Entry) -> str | None:
    if isinstance(entry, e.Paused):
        return entry.wait.call
    return entry.call if isinstance(entry, e.Attempted | e.Doubted) else None


def _ends_thread(entry: e.Entry) -> bool:
    return isinstance(entry, e.Failed | e.Cancelled) or e.is_final_answer(entry)


def _mark_failed(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


def _ns(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000
