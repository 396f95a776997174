"""Finds a deployment's agents in the module or file that `SIGNOFF_AGENTS` names."""

import importlib
import importlib.util
import logging
import shlex
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from importlib.resources import files
from pathlib import Path
from types import ModuleType

from signoff.agents.definitions.absent_tools import tolerating_outages
from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.approval import Approval
from signoff.agents.definitions.catalog import Catalog, reachable_agents
from signoff.agents.definitions.hook_rules import HookRule
from signoff.agents.errors import DefinitionError, Refused, SignoffError, Unavailable
from signoff.agents.mcp.names import portable
from signoff.bot.config.agents_file.building import build_agents
from signoff.bot.config.agents_file.hooks import hook_rules
from signoff.bot.config.agents_file.listings import Listings
from signoff.bot.config.agents_file.mistakes import Mistake
from signoff.bot.config.agents_file.policies import Policies, named_policies
from signoff.bot.config.agents_file.reading import read, read_hooks
from signoff.bot.config.agents_file.tables import File
from signoff.bot.config.ids import CHANNEL_ID, names_people, names_requesters
from signoff.bot.config.own_packages import add_project
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import MAKE_KEY, SettingError

EXAMPLES = "signoff.agents.examples"
SERVER_SECONDS = 20  # A host may give a process only a minute to start listening.

log = logging.getLogger("signoff")


def load_agents(source: str | None) -> list[Agent]:
    source = source or EXAMPLES
    if is_toml(source):
        with _toml_file(source) as path:
            return build_agents(read(path), path.parent)
    module = _load_module(source)
    agents = [each for each in vars(module).values() if isinstance(each, Agent)]
    if not agents and not load_policies(source):
        cause = f"{module.__file__} has no top-level Agent"
        raise SettingError(f"SIGNOFF_AGENTS={source} has no agents: {cause}.{_sdk_hint()}")
    return agents


def load_policies(source: str | None) -> dict[str, tuple[Approval, ...]]:
    """Returns a file's `[policies.NAME]`, or a module's top-level `Approval`s and lists of them."""
    source = source or EXAMPLES
    if is_toml(source):
        with _toml_file(source) as path:
            return named_policies(read(path))
    policies = {}
    for name, value in vars(_load_module(source)).items():
        gates = tuple(value) if isinstance(value, list | tuple) else (value,)
        if gates and all(isinstance(each, Approval) for each in gates):
            policies[name] = gates
    return policies


def load_hooks(
    agents: str, source: str | None, policies: Policies
) -> tuple[list[HookRule], Policies]:
    """Returns the rules for coding agents, and the named policies with any that come with them."""
    if is_toml(agents):
        with _toml_file(agents) as path:
            rules = _own_hooks(read(path), source, policies)
        if not source:
            return rules, policies
    if not source and agents != EXAMPLES:
        return [], policies
    return _hooks_in(source or str(files(EXAMPLES) / "hooks.toml"), policies)


def _own_hooks(file: File, source: str | None, policies: Policies) -> list[HookRule]:
    if file.hooks and source:
        remedy = "Keep the rules in one of the two, since their order matters."
        raise Mistake(("hooks",), f"SIGNOFF_HOOKS names a file of rules too. {remedy}")
    return hook_rules(file.hooks, policies)


def _hooks_in(source: str, policies: Policies) -> tuple[list[HookRule], Policies]:
    with _toml_file(source) as path:
        file = read_hooks(path)
        for name in file.policies:
            if name in policies:
                raise Mistake(("policies", name), "the agents have one of that name. Rename one.")
        policies = policies | named_policies(file)
        return hook_rules(file.hooks, policies), policies


def is_toml(source: str) -> bool:
    return source.lower().endswith(".toml")


@contextmanager
def _toml_file(source: str) -> Iterator[Path]:
    try:
        yield Path(source).expanduser().absolute()
    except DefinitionError as error:
        raise DefinitionError(f"{source}: {error}") from None


def _load_module(source: str) -> ModuleType:
    if source.lower().endswith(".json"):
        raise SettingError(
            f"SIGNOFF_AGENTS={source} names a JSON file, and agents come from TOML or Python. "
            f"To convert an mcpServers block, run: signoff init --from-mcp {shlex.quote(source)}"
        )
    try:
        return _import(source)
    except SignoffError:
        raise
    except Exception as error:
        libraries = ("<", __file__, *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if not each.filename.startswith(libraries)]
        place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        problem = f"SIGNOFF_AGENTS={source} can't be loaded: {cause}{place}."
        raise SettingError(problem + _sdk_hint()) from None


def _sdk_hint() -> str:
    """Returns a sentence to add to an error if `agents` is the OpenAI Agents SDK, or else ""."""
    hint = " Here `agents` is the OpenAI Agents SDK. For Signoff's, write `from signoff import`."
    is_meant = "signoff.frameworks.openai_agents" in sys.modules
    return hint if "agents.run_state" in sys.modules and not is_meant else ""


def _import(source: str) -> ModuleType:
    path = Path(source if source.endswith(".py") else f"{source}.py").expanduser().resolve()
    if not source.endswith(".py") and not path.is_file():
        place = Path.cwd().joinpath(*source.split("."))
        add_project(Path.cwd(), place / "__init__.py" if place.is_dir() else Path(f"{place}.py"))
        return importlib.import_module(source)
    if not path.is_file():
        raise SettingError(f"SIGNOFF_AGENTS names {path}, which doesn't exist.")
    add_project(path.parent, path)
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin == str(path):
        return importlib.import_module(path.stem)
    loaded = sys.modules.get("signoff_agents")
    if loaded and loaded.__file__ == str(path):
        return loaded
    spec = importlib.util.spec_from_file_location("signoff_agents", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def build_catalog(
    settings: Settings, agents: list[Agent] | None = None, server_seconds: float | None = None
) -> Catalog:
    """Returns the checked agents. It waits only so long for MCP servers, which can join later."""
    source = settings.signoff_agents or ("" if agents else EXAMPLES)
    with tolerating_outages(server_seconds or SERVER_SECONDS):
        agents = agents or load_agents(settings.signoff_agents)
        named = load_policies(settings.signoff_agents)
    return _checked(settings, agents, *load_hooks(source, settings.signoff_hooks, named))


def catalog_of_file(
    settings: Settings,
    file: File,
    folder: Path,
    listings: Listings | None = None,
    beside: Catalog | None = None,
) -> Catalog:
    """Returns the checked agents of a file that need not be saved yet.

    With `listings`, no server is started. What `beside` has is kept, unless the file has its name.
    """
    with tolerating_outages(SERVER_SECONDS):
        agents = build_agents(file, folder, listings)
    named = named_policies(file)
    hooks = _own_hooks(file, settings.signoff_hooks, named)
    if settings.signoff_hooks:
        hooks, named = _hooks_in(settings.signoff_hooks, named)
    if beside:
        taken = {name.lower() for name in file.agents}
        for agent in beside.agents.values():
            if taken.isdisjoint(each.name.lower() for each in reachable_agents([agent])):
                agents.append(agent)
        hooks = hooks or list(beside.hooks)
        named = {name: tuple(gates) for name, gates in beside.policies.items()} | named
    return _checked(settings, agents, hooks, named)


def _checked(
    settings: Settings, agents: list[Agent], hooks: list[HookRule], named: Policies
) -> Catalog:
    catalog = Catalog(
        agents,
        approvers=settings.signoff_approvers,
        admins=settings.signoff_admins,
        auditors=settings.signoff_auditors,
        allow_self=settings.signoff_allow_self,
        grants=settings.signoff_scopes,
        policies=named,
        hooks=hooks,
    )
    if catalog.agents and not catalog.entry_agents:
        raise DefinitionError(
            "No agent can be started by people. Give one entry=True, or in TOML entry = true."
        )
    for agent in catalog.agents.values():
        _require_ids(agent.name, agent.requesters, names_requesters)
    policies = [(tool.name, tool.gates) for _, tool in catalog.tools()]
    policies += [(each.server.name, tuple(each.policies)) for each in catalog.absent_tools()]
    for rule in hooks:
        if not all(gate.approvers or catalog.approvers for gate in rule.gates):
            remedy = "Set SIGNOFF_APPROVERS, or give its policy approvers."
            raise DefinitionError(f"{rule.name} has no approvers. {remedy}")
    for name, gates in (*policies, *catalog.policies.items()):
        for gate in gates:
            _require_ids(name, gate.named)
            if gate.channel and not CHANNEL_ID.fullmatch(gate.channel):
                raise DefinitionError(
                    f"{name} names the channel {gate.channel!r}. Use its id, like C012AB3CD."
                )
    return catalog


def _require_ids(
    owner: str, people: Sequence[str], is_id: Callable[[str], bool] = names_people
) -> None:
    for person in people:
        if not is_id(person):
            raise DefinitionError(
                f"{owner} names {person!r}. Use a user or group id, like U012AB3CD or S012AB3CD."
            )


def cautions(settings: Settings, catalog: Catalog, has_tokens: bool = False) -> Iterator[str]:
    """Yields a warning for each setting that works, but may not be what the operator wants."""
    yield from catalog.cautions()
    tools = {tool.name: tool for _, tool in catalog.tools()}
    with_secrets = [name for name, tool in tools.items() if tool.parameters.has_secrets]
    if with_secrets and not settings.signoff_encryption_key:
        yield (
            f"The secret arguments of {', '.join(with_secrets)} are stored unencrypted. "
            f"Set SIGNOFF_ENCRYPTION_KEY to the output of: {MAKE_KEY}"
        )
    unscoped = [name for name, tool in tools.items() if tool.needs_scopes and not tool.scopes]
    if unscoped and catalog.grants is not None:
        yield f"These tools declare no scopes, so they are refused: {', '.join(unscoped)}."
    takes_signals = any(step.signals for agent in catalog.agents.values() for step in agent.steps)
    is_api_on = has_tokens or settings.signoff_api_token
    if (takes_signals or settings.signoff_webhook_secret) and not is_api_on:
        remedy = "Run `signoff tokens create NAME --can signals`, or set SIGNOFF_API_TOKEN."
        yield f"No signal can arrive, because /v1/ is off. {remedy}"
    if settings.signoff_allow_self:
        yield "SIGNOFF_ALLOW_SELF is on: approvers can approve their own requests."


def require_defined(settings: Settings, agent: str | None, tool: str | None) -> None:
    """Raises `Refused` if no agent or tool has this name, since pausing it would do nothing."""
    try:
        with tolerating_outages(SERVER_SECONDS):
            found = reachable_agents(load_agents(settings.signoff_agents))
    except Unavailable as error:  # A server in trouble is a reason to pause, so it can't forbid it.
        _leave_unchecked(tool, str(error))
        return
    agents = {each.name for each in found}
    tools = {each.name for owner in found for each in owner.all_tools}
    what, name, known = ("agent", agent, agents) if agent else ("tool", tool, tools)
    outages = {str(each.server.outage) for owner in found for each in owner.absent_tools}
    if tool and tool not in tools and outages:
        _leave_unchecked(tool, " ".join(sorted(outages)))
    elif name not in known and not (tool and _is_hooked(settings, tool)):
        raise Refused(f"There is no {what} named {name}. There are: {', '.join(sorted(known))}.")


def _is_hooked(settings: Settings, tool: str) -> bool:
    """Whether coding agents' calls can come under this name."""
    source = settings.signoff_agents or EXAMPLES
    rules, _ = load_hooks(source, settings.signoff_hooks, load_policies(source))
    globs = [glob for rule in rules if rule.gates for glob in rule.tool]
    is_named = tool.startswith("mcp__") and any(fnmatchcase(tool, glob) for glob in globs)
    return is_named or bool(globs and tool in ("shell", "edit"))


def _leave_unchecked(tool: str | None, why: str) -> None:
    if tool and (offered := portable(tool)) != tool:
        remedy = f"A server's {tool} is offered as {offered}, after any prefix. Pause that."
        raise Refused(f"There is no tool named {tool}. {remedy}")
    log.warning("The name was not checked. %s", why)
