"""Coding agents with a hook, and MCP clients. They know only what Signoff tells them."""

import json
import os
import random
import re
import subprocess
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import count

from signoff.client.connection import Connection
from signoff.client.errors import ClientError
from signoff.client.hooks.approval import decide
from signoff.client.hooks.calls import read_call
from signoff.client.hooks.clients import CLIENTS
from signoff.client.hooks.run import BLOCK
from tests.chaos.evidence import Told
from tests.chaos.workload import LAPTOP_OWNER, LAPTOPS
from tests.faults.kit import together
from tests.support.processes import SIGNOFF

_HOLD_SECONDS = 3  # Then the client is told that its call is pending.
_PATIENT_SECONDS = 20
_CLAUDE = CLIENTS["claude"]


def command_for(ref, amount):
    """A hook's call. On a card it reads like the arguments of any other."""
    return f"deploy ref {ref} amount {amount}"


class Clients:
    def __init__(self, cluster, stopping):
        self._cluster, self._stopping = cluster, stopping
        self.told = []
        places = [(way, channel) for way, channels in LAPTOPS.items() for channel in channels]
        self._tokens = dict(together(*[partial(self._new_token, *each) for each in places]))
        token = self._tokens[LAPTOPS["mcp"][0]]
        self._editors = [_Editor(cluster, self._environment(url, token)) for url in cluster.urls]

    def _new_token(self, way, channel):
        self._cluster.slack.add_channel(channel, channel.lower())
        can = "hooks" if way == "hook" else way
        limits = "--can", can, "--channel", channel, "--requester", LAPTOP_OWNER
        return channel, self._cluster.run("tokens", "create", channel.lower(), *limits).strip()

    def _environment(self, url, token):
        cache = str(self._cluster.folder / "cache")
        return {**os.environ, "SIGNOFF_URL": url, "SIGNOFF_TOKEN": token, "XDG_CACHE_HOME": cache}

    def close(self):
        for editor in self._editors:
            editor.close()

    def carry_out(self, request):
        """Wait for people in vain, and then ask again until there is an outcome."""
        request.sent_at = time.monotonic()
        # Each asker keeps to one editor, as a session remembers its calls. Twins may share one.
        editors = random.choices(self._editors, k=2 if request.manner == "twins" else 1)
        askers = [partial(self._ask_until, request, each) for each in editors]
        if request.manner == "killed":
            self._be_killed(request, editors[0])
        else:
            together(*[partial(each, "pending") for each in askers])
        request.acknowledged, request.is_held = not self._stopping.is_set(), False
        together(*askers)
        if request.manner == "again":
            askers[0]()
        request.answered = not self._stopping.is_set()

    def _ask_until(self, request, editor, *enough):
        while not self._stopping.is_set():
            seconds = _HOLD_SECONDS if enough else _PATIENT_SECONDS
            self.told.append(told := self._ask(request, editor, seconds, Future()))
            if told.is_outcome or told.status in enough:
                return
            self._stopping.wait(0.5 if told.status == "no answer" else 0)

    def _be_killed(self, request, editor):
        """Its process dies once the card is up. Nobody has decided, so nothing is in doubt."""
        with ThreadPoolExecutor(1) as pool:
            while not self._stopping.is_set():
                asking = pool.submit(self._ask, request, editor, _PATIENT_SECONDS, kill := Future())
                wait([asking, kill], return_when="FIRST_COMPLETED")
                while wait([asking], 1).not_done and not request.has_card:
                    pass
                if is_killed := not asking.done():
                    kill.result()()
                told = asking.result()
                if is_killed and told.status == "no answer":
                    told.status = "killed"
                self.told.append(told)
                if told.is_outcome or told.status == "killed":
                    return

    def _ask(self, request, editor, seconds, kill):
        """Once it has a process, `kill` is given a function that ends it."""
        (call,) = request.calls
        if request.way == "mcp":
            return editor.ask(call, kill)
        event = {
            "hook_event_name": _CLAUDE.event,
            "session_id": f"session-{int(request.name[1:]) // 200}",
            "cwd": str(self._cluster.folder),
            "tool_name": "Bash",
            "tool_input": {"command": command_for(call.ref, call.amount)},
        }
        raw = json.dumps(event).encode()
        where = random.choice(self._cluster.urls), self._tokens[request.channel]
        if request.manner == "killed":
            return _hook_process(call, raw, self._environment(*where), seconds, kill)
        try:
            verdict = decide(
                Connection(*where), read_call(_CLAUDE, raw), time.monotonic() + seconds
            )
        except ClientError as error:
            return Told(call.ref, "no answer", words=str(error))
        is_blocked = verdict is not None and not verdict.allowed
        return hook_told(call, is_blocked, verdict and _CLAUDE.output(verdict))


def _hook_process(call, raw, environment, seconds, kill):
    command, pipe = [SIGNOFF, "hook", "claude", "--timeout", str(seconds)], subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe) as hook:
        kill.set_result(hook.kill)
        output, _ = hook.communicate(raw)
    if hook.returncode < 0:
        return Told(call.ref, "no answer")
    return hook_told(call, hook.returncode == BLOCK, json.loads(output or "null"))


def hook_told(call, is_blocked, output):
    """As a coding agent reads it: whatever isn't blocked runs, with an edit if there is one."""
    said = output["hookSpecificOutput"] if output else {}
    words = said.get("permissionDecisionReason", "")
    if not is_blocked:
        edited = said.get("updatedInput", {}).get("command")
        amount = int(edited.split()[-1]) if edited else call.amount
        return Told(call.ref, "ok", amount=amount, words=words)
    if pending := re.search(r"still pending.* \((t-\w+)\)", words):
        return Told(call.ref, "pending", pending[1])
    return Told(call.ref, "rejected" if "rejected it" in words else "no answer", words=words)


class _Editor:
    """An MCP client with many calls at once, which starts `signoff mcp` again if that has died.

    It writes the protocol itself, so as to read every answer that a killed server had written.
    """

    def __init__(self, cluster, environment):
        self._cluster, self._environment = cluster, environment
        self._lock, self._session, self._is_closed = threading.Lock(), None, False

    def ask(self, call, kill):
        with self._lock:
            if not (self._is_closed or (self._session and self._session.is_alive)):
                self._session = _Session(self._cluster, self._environment)
            if not (session := self._session):
                return Told(call.ref, "no answer")
        kill.set_result(session.kill)
        result = session.request("tools/call", name=call.tool, arguments=call.arguments)
        words, meta = result.get("content", [{"text": ""}])[0]["text"], result.get("_meta", {})
        status = meta.get("signoff/status", "no answer")
        words = "" if status == "pending" else words
        return Told(call.ref, status, meta.get("signoff/id", ""), words=words)

    def close(self):
        with self._lock:
            self._is_closed = True
            if self._session:
                self._session.kill()


class _Session:
    def __init__(self, cluster, environment):
        self._crashes, self._log = cluster.crashes, cluster.folder / "mcp.log"
        command, pipe = [SIGNOFF, "mcp", "desk", "--hold", str(_HOLD_SECONDS)], subprocess.PIPE
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                command, env=environment, stdin=pipe, stdout=pipe, stderr=log
            )
        self.is_alive = True
        self._lock, self._ids, self._waiting = threading.Lock(), count(), {}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        about = {"capabilities": {}, "clientInfo": {"name": "Editor", "version": "1"}}
        self.request("initialize", protocolVersion="2025-06-18", **about)
        self._send(method="notifications/initialized")

    def request(self, method, **params):
        """The result, which is empty if the server dies first."""
        with self._lock:
            if not self.is_alive:
                return {}
            answer = self._waiting[id := next(self._ids)] = Future()
        self._send(id=id, method=method, params=params)
        return answer.result()

    def _send(self, **message):
        with self._lock, suppress(OSError, ValueError):  # It has died, as the reader finds.
            self._child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._child.stdin.flush()

    def _read(self):
        with suppress(BrokenPipeError), self._child:
            for line in self._child.stdout:
                if line.endswith(b"\n") and "id" in (message := json.loads(line)):
                    self._waiting.pop(message["id"]).set_result(message.get("result", {}))
        with self._lock:
            if self.is_alive:
                self._crashes.append(f"signoff mcp: see {self._log}")
            self.is_alive = False
        for answer in self._waiting.values():
            answer.set_result({})

    def kill(self):
        self.is_alive = False
        self._child.kill()
        self._reader.join()
