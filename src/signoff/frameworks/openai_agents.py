"""`wrap` for agents of the OpenAI Agents SDK."""

from signoff.agents.frameworks.openai_agents import *
