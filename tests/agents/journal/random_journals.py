"""Seeded journals with every kind of entry, in any order that folds."""

from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.material import FileInfo, Quote
from signoff.agents.journal.messages import function_call

START = datetime(2030, 1, 1, tzinfo=UTC)


def random_entries(seed, length):
    moments = (START + timedelta(seconds=each) for each in count())
    writer = _Writer(Random(seed), Journal.begin("a", "Go", "U1", moments.__next__))
    if seed % 3 == 0:
        earlier = [_reply(["x"] * (seed % 2))]
        writer.journal.record(
            e.Forked(source="t-0", checkpoint=2, messages=earlier, files=writer.files())
        )
    while len(writer.journal.entries) < length:
        for entry in writer.next():
            writer.journal.record(entry)
    return writer.journal.entries


def _reply(ids):
    calls = [function_call(f"p{each}", "pay", '{"prompt": "Hi"}') for each in ids]
    return {"role": "assistant", "content": "So", "tool_calls": calls}


class _Writer:
    def __init__(self, random, journal):
        self.random, self.journal, self.state = random, journal, journal.state
        self.id = map(str, count()).__next__

    def maybe(self, value, otherwise=None, chance=0.2):
        return value if self.random.random() < chance else otherwise

    def files(self):
        return [FileInfo(id=self.id(), name="f", media_type="text/plain", size=1)]

    def terms(self, kind, call=None):
        gate = self.random.randrange(2) if kind == "approval" else None
        expires_at = self.maybe(START + timedelta(days=int(self.id())))
        more = {"call": call and call.id, "gate": gate, "expires_at": expires_at}
        return e.WaitTerms(id=self.id(), kind=kind, path=("a",), arguments={"n": 1.0}, **more)

    def next(self):
        choice, state = self.random.choice, self.state
        frame = choice(list(state.root.walk()))
        calls = [it for it in frame.calls if not (it.progress.result or it.frame)]
        if self.maybe(True, chance=0.25):
            return [choice(self.of_the_thread(frame))]
        if state.open_waits and self.maybe(True, chance=0.6):
            return [choice(self.of_a_wait(choice(state.open_waits)))]
        if not frame.calls:
            ids = tuple(self.id() for _ in range(choice([0, 1, 1, 1, 3])))
            more = {"memory": self.maybe([1], []), "stray_secrets": self.maybe((self.id(),), ())}
            return [
                e.Replied(frame=frame.id, items=[_reply(ids)], calls=ids, tokens=(2, 1), **more)
            ]
        if len(calls) > 1 and not any(it.open_wait for it in calls) and self.maybe(True):
            opened = [e.Paused(wait=self.terms("approval", each)) for each in calls]
            return [*opened, e.Batched(id=self.id(), waits=[it.wait.id for it in opened])]
        return [choice(self.of_a_call(choice(calls)))] if calls else []

    def of_a_call(self, call):
        wish = self.maybe(e.PendingChanges(files=self.files()))
        moves = [e.Attempted(call=call.id, idempotent=True), e.Doubted(call=call.id, why="?")]
        for outcome in ("ok", "ok", "error", "rejected"):
            moves.append(e.Returned(call=call.id, content=self.id(), outcome=outcome, wish=wish))
        if not call.open_wait:
            kinds = "approval", "approval", "question"
            moves += [e.Paused(wait=self.terms(kind, call)) for kind in kinds]
            moves += self.maybe([e.Delegated(call=call.id)], [], 0.5)
        if self.state.root.calls == [call]:
            moves += self.maybe([e.HandedOff(call=call.id, to="b", history=bool(wish))], [], 0.5)
        return moves

    def of_a_wait(self, wait):
        its = {"wait": wait.terms.id, "by": "U2"}
        if not wait.terms.call:
            return [e.Decided(**its, verdict=verdict) for verdict in ("due", "resume")]
        verdicts = "approve", "reject", "answer", "retry"
        return [
            *(e.Decided(**its, verdict=each, gate=wait.terms.gate) for each in verdicts),
            e.Decided(**its, verdict="approve", arguments={"n": 2}, secrets=(self.id(),)),
            e.Voted(**its, quorum=3, on_behalf_of=self.maybe("U3")),
            e.Reminded(**its),
            e.Escalated(**its),
            e.Reassigned(**its, to=("U2", "U4")),
            e.Rotated(**its, to=("U5",)),
            e.Granted(**its, id=self.id(), scope="", until=START),
            e.Revoked(**its, grant="g"),
        ]

    def of_the_thread(self, frame):
        info, signal = self.state.info, next((it.key for it in self.state.info.signals), None)
        said = {"quotes": [Quote(author="A", text="Hm")], "files": self.files()}
        late = [e.ReturnedLate(call=it, attempt=1, content="Late") for it in self.state.calls]
        rare = [
            *self.random.sample(late, min(len(late), 2)),
            *(e.Restored(), e.Failed(why="!"), e.Cancelled(), e.Retried(), e.Erased()),
            e.Compacted(frame=frame.id, replaced=1, summary="Short"),
            e.Changed(frame=frame.id, step="new", fresh=True, actor="a", reason=""),
            e.Collected(claim="c"),
        ]
        return [
            self.random.choice(rare),
            e.Heard() if info.unread else e.Wrote(text=self.id(), by="U1"),
            e.Gathered(**self.maybe(said, {}, 0.6))
            if info.ungathered
            else e.Attached(message={"ts": self.id()}, place=len(info.unread)),
            self.random.choice(
                [
                    e.Signalled(name="s", key=self.id(), happened_at=START),
                    e.Changed(values={"v": self.id()}, actor="a", reason="", signal=signal),
                    e.Misstep(actor="a", why="", signal=signal),
                    e.Paused(wait=self.terms(self.random.choice(["signal", "suspension"]))),
                    e.Withheld(agent="a", files=("f",), why=""),
                    e.Parked(until=START, why=""),
                    e.Noted(text="Note"),
                ]
            ),
        ]
