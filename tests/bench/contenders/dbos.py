"""DBOS: a workflow with a step for each model and tool call, which waits in `recv`."""

import threading

from dbos import DBOS
from openai import OpenAI

from tests.bench import workload
from tests.bench.contenders import Base, bare

_PATIENCE = 600


class Contender(Base):
    def __init__(self, database_url, model_url):
        client = OpenAI(**workload.client_options(model_url))
        # In memory, so that DBOS isn't charged for our finding out that it has paused.
        self._paused = threading.Semaphore(0)

        @DBOS.step()
        def ask(messages):
            return bare.ask(client, messages)

        @DBOS.step()
        def run_tool(reply):
            return bare.run_tool(reply)

        @DBOS.workflow()
        def refund(text):
            messages = bare.first_messages(text)
            while (reply := ask(messages)).get("tool_calls"):
                if bare.is_gated(reply):
                    self._paused.release()
                    if not DBOS.recv("approved", _PATIENCE):
                        return "Not approved."
                messages += [reply, run_tool(reply)]
            return reply["content"]

        self._workflow = refund
        names = {"name": "refunds", "application_version": "1", "system_database_url": database_url}
        DBOS(config={**names, "enable_otlp": False, "log_level": "ERROR"})
        DBOS.launch()

    def start(self, text):
        handle = DBOS.start_workflow(self._workflow, text)
        workload.require(self._paused.acquire(timeout=_PATIENCE), "The workflow never paused.")
        return handle

    def approve(self, handle):
        DBOS.send(handle.workflow_id, True, "approved")
        return handle.get_result()
