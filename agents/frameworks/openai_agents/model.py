"""Watches an SDK model for one turn, and ends the SDK's run at a reply that has calls."""

from copy import copy
from dataclasses import replace
from typing import Any

from openai import BadRequestError

from signoff.agents.errors import ModelError
from signoff.agents.frameworks.adapter import needs_extra
from signoff.agents.frameworks.openai_agents.installation import EXTRA
from signoff.agents.models.quirks import Quirk

with needs_extra(EXTRA):
    from agents.items import ModelResponse
    from agents.model_settings import ModelSettings
    from agents.models.interface import Model
    from agents.models.openai_chatcompletions import OpenAIChatCompletionsModel
    from agents.models.openai_responses import OpenAIResponsesModel
    from agents.usage import Usage

_RECORDED = {"compaction", "function_call", "message", "reasoning"}


class WantsTools(BaseException):
    """Not an `Exception`, which the agent's retry policy could answer with another request."""


class WatchedModel:
    """Give the SDK `model`. It is a copy, so the SDK still knows its class and its defaults.

    `quirks` outlasts the turn, and gets what the model's server turns out to refuse.
    """

    def __init__(self, theirs: Model, quirks: set[Quirk], *, frees_tool_choice: bool) -> None:
        self.name = str(getattr(theirs, "model", ""))
        self.responses: list[ModelResponse] = []
        self.usage = Usage()
        self.is_cut = False
        self._frees_tool_choice = frees_tool_choice
        self._theirs, self._quirks = theirs, quirks
        self.model = copy(theirs)
        vars(self.model)["get_response"] = self._get_response
        if isinstance(theirs, OpenAIChatCompletionsModel):  # It drops the finish reason.
            self._fetch_theirs: Any = theirs._fetch_response
            self._theirs = copy(theirs)
            vars(self._theirs)["_fetch_response"] = self._fetch

    async def _fetch(self, *arguments: Any, **options: Any) -> Any:
        completion = await self._fetch_theirs(*arguments, **options)
        self.is_cut = any(each.finish_reason == "length" for each in completion.choices or ())
        return completion

    async def _get_response(
        self, *, model_settings: ModelSettings, **request: Any
    ) -> ModelResponse:
        if self._frees_tool_choice:
            model_settings = replace(model_settings, tool_choice=None)
        response = await self._ask(model_settings, request)
        kinds = {item.type for item in response.output}
        if unrecorded := kinds - _RECORDED:
            raise ModelError(
                f"The model answered with a {min(unrecorded)}, which has no gate or record. "
                "Take that tool out of its stored prompt or settings."
            )
        self.responses.append(response)
        self.usage.add(response.usage)
        if "function_call" in kinds:
            raise WantsTools
        return response

    async def _ask(self, settings: ModelSettings, request: dict[str, Any]) -> ModelResponse:
        if isinstance(self._theirs, OpenAIResponsesModel) and not settings.store:
            # A stored reply could expire while a thread waits, so the journal keeps its reasoning.
            settings = replace(settings, store=False)
            wanted = [*(settings.response_include or ()), "reasoning.encrypted_content"]
            if Quirk.NO_INCLUDE not in self._quirks:
                sealed = replace(settings, response_include=list(dict.fromkeys(wanted)))
                try:
                    return await self._theirs.get_response(model_settings=sealed, **request)
                except BadRequestError as refusal:
                    if Quirk.NO_INCLUDE not in Quirk.called_for(str(refusal)):
                        raise
                    self._quirks.add(Quirk.NO_INCLUDE)
        return await self._theirs.get_response(model_settings=settings, **request)
