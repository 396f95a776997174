"""The installation, and the people, groups and bots of its workspaces."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from signoff.bot.sandbox.slack.directory import BOT_ID, BOT_USER_ID, ENTERPRISE_NAME
from signoff.bot.sandbox.slack.files import without_none
from signoff.bot.sandbox.slack.model import Json, SlackError, User
from signoff.bot.sandbox.slack.state import State
from signoff.bot.sandbox.slack.webapi.arguments import (
    argument,
    page,
    require_scope,
)

UNPAGED_USERS = 200  # Slack doesn't say where it starts to insist on `limit`.


def auth_test(state: State, args: Json) -> Json:
    identity = {
        "url": f"{state.url}/",
        "team": ENTERPRISE_NAME if state.org_install else "Sandbox",
        "team_id": state.enterprise_id if state.org_install else state.team_id,
        "enterprise_id": state.enterprise_id,
        "user": "signoff",
        "user_id": BOT_USER_ID,
        "bot_id": BOT_ID,
        "is_enterprise_install": state.org_install,
    }
    return without_none(identity)


def list_teams(state: State, args: Json) -> Json:
    teams = state.teams if state.org_install else [state.team_id]
    part, more = page(state, args, teams, 100)
    return {"teams": [{"id": id, "name": id[2:].title()} for id in teams[part]]} | more


def group_members(state: State, args: Json) -> Json:
    require_scope(state, "usergroups:read")
    team = _team(state, args)
    group = state.groups.get(argument(args, "usergroup"))
    if not group or (group.team_id or state.team_id) != team:
        raise SlackError("no_such_subteam")
    return {"users": list(group.members)}


def list_groups(state: State, args: Json) -> Json:
    require_scope(state, "usergroups:read")
    team = _team(state, args)
    groups = (each for each in state.groups.values() if (each.team_id or state.team_id) == team)
    return {"usergroups": [{"id": each.id, "handle": each.handle} for each in groups]}


def user_info(state: State, args: Json) -> Json:
    require_scope(state, "users:read")
    user = state.users.get(argument(args, "user"))
    if not user:
        raise SlackError("user_not_found")
    return {"user": _user_object(state, user)}


def list_users(state: State, args: Json) -> Json:
    """One workspace's users, with the deleted and the bots, but no sibling's and no outsider."""
    require_scope(state, "users:read")
    team = _team(state, args)
    users = [each for each in state.users.values() if each.team_id == team]
    if len(users) > UNPAGED_USERS and args.get("limit") in (None, 0, "0"):
        raise SlackError("limit_required")
    part, more = page(state, args, [each.id for each in users], UNPAGED_USERS)
    return {"members": [_user_object(state, each) for each in users[part]]} | more


def bot_info(state: State, args: Json) -> Json:
    require_scope(state, "users:read")
    bot = state.bots.get(argument(args, "bot"))
    if not bot:
        raise SlackError("bot_not_found")
    info = {"id": bot.id, "name": bot.name, "app_id": bot.app_id, "user_id": bot.user}
    return {"bot": without_none(info) | {"deleted": False}}


def _team(state: State, args: Json) -> str:
    """The workspace that a call is about. An org install must name it, and any other can't."""
    if not state.org_install:
        return state.team_id
    if not args.get("team_id"):
        raise SlackError("missing_argument", "an org install must give team_id", arg="team_id")
    if args["team_id"] not in state.teams:
        raise SlackError("team_access_not_granted")
    return str(args["team_id"])


def _user_object(state: State, user: User) -> Json:
    offset = datetime.now(ZoneInfo(user.tz)).utcoffset() or timedelta()
    info: Json = {
        "id": user.id,
        "team_id": None if user.hide_team else user.team_id,
        "name": user.name.lower(),
        "real_name": user.name,
        "profile": {"display_name": user.name, "real_name": user.name, "title": user.role},
        "tz": user.tz,
        "tz_offset": int(offset.total_seconds()),
        "deleted": user.deleted,
        "is_bot": user.bot,
        "is_restricted": user.guest,
        "is_ultra_restricted": False,
    }
    ours = state.is_colleague(user.id)
    if enterprise_id := state.enterprise_id if ours else user.enterprise_id:
        info["enterprise_user"] = {
            "id": user.id,
            "enterprise_id": enterprise_id,
            "enterprise_name": ENTERPRISE_NAME if ours else "Elsewhere",
            "teams": [user.team_id],
        }
    return without_none(info)
