"""The list's count, its menus and its page buttons, and what a click on one of them asks for."""

from signoff.bot.config.ids import USER_ID
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms.inputs import form, input_block, state_of
from signoff.bot.views.inbox import KINDS, PART, RISKS, InboxQuery, WaitingPage
from signoff.bot.views.text import one_line

_TAG = "inbox"
_ANY = "(any)"
_LONGEST_NAME = 65  # So that a query fits in a block's id.
_ORDERS = {"oldest": "Oldest first", "newest": "Newest first"}
_FIXED_CHOICES = {"risk": RISKS[::-1], "kind": KINDS}


def tagged(blocks: list[Block], query: InboxQuery) -> list[Block]:
    """The blocks, with the query in the ids of those with controls.

    A click brings its block's id, and nothing else of an ephemeral message. Slack also keeps
    what was picked in a menu until that id changes.
    """
    return [
        {**block, "block_id": f"{_TAG} {index} {query}"} if block["type"] == "actions" else block
        for index, block in enumerate(blocks)
    ]


def query_of(action: Block) -> InboxQuery | None:
    """The query of the list that was clicked. None if it is no list, or the first release's."""
    tag, _, rest = action.get("block_id", "").partition(" ")
    return InboxQuery.parse(rest.partition(" ")[2]) if tag == _TAG else None


def query_after(action: Block) -> InboxQuery:
    query, name = query_of(action) or InboxQuery(), action["action_id"].partition(":")[2]
    if name == "clear":
        return InboxQuery(newest_first=query.newest_first)
    if "selected_option" not in action:
        return query._replace(page=int(action["value"]))
    chosen = action["selected_option"]["value"]
    change = {"newest_first": chosen == "newest"} if name == "order" else {name: chosen}
    if chosen == _ANY:
        change = {name: ""}
    return query._replace(page=1, **change)


def count_line(page: WaitingPage) -> Block:
    text = f"*{page.total:,} waiting*"
    if page.query.filters:
        text = f"*{page.matching:,} of {page.total:,}* match"
    if requester := page.query.requester:
        text += f"  ·  asked by {b.mention(requester)}"
    if page.pages > 1:
        text += f"  ·  page {page.query.page:,} of {page.pages:,}"
    return b.section(text)


def filter_menus(page: WaitingPage, most_options: int) -> list[Block]:
    query = page.query
    menus = [
        _filter_menu(name, getattr(query, name), page.choices[name], most_options)
        for name in ("tool", "agent", "risk", "kind")
        if page.choices[name] or getattr(query, name)
    ]
    menus.append(_menu("order", _ORDERS, "newest" if query.newest_first else "oldest"))
    menus.append(b.button("Requester…", Action.REQUESTER, "requester"))
    if query.filters:
        menus.append(b.button("Clear filters", f"{Action.INBOX}:clear", "clear"))
    return b.actions(menus)


def _filter_menu(name: str, chosen: str, counts: dict[str, int], most: int) -> Block:
    """It offers the commonest values. The others can be typed."""
    commonest = sorted(counts, key=lambda each: (-counts[each], each))
    values = [each for each in commonest if len(each) <= _LONGEST_NAME][:most]
    fixed = _FIXED_CHOICES.get(name)
    labels = {_ANY: f"Any {name}"}
    for value in sorted(values, key=fixed.index if fixed else str.lower):
        labels[value] = f"{_label(name, value)} ({counts[value]:,})"
    if chosen.startswith(PART):
        labels[chosen] = f"{name.capitalize()} has “{one_line(chosen[1:], 55)}”"
    elif chosen:
        labels.setdefault(chosen, f"{_label(name, chosen)} ({counts.get(chosen, 0):,})")
    return _menu(name, labels, chosen or _ANY)


def _label(name: str, value: str) -> str:
    if name not in _FIXED_CHOICES:
        return one_line(value, _LONGEST_NAME)
    return value.replace("_", " ").capitalize() + (" risk" if name == "risk" else "")


def _menu(name: str, labels: dict[str, str], chosen: str) -> Block:
    options = {value: {"text": b.plain(label), "value": value} for value, label in labels.items()}
    return {
        "type": "static_select",
        "action_id": f"{Action.INBOX}:{name}",
        "placeholder": b.plain(name.capitalize()),
        "options": list(options.values()),
        "initial_option": options[chosen],
    }


def page_buttons(page: WaitingPage) -> list[Block]:
    at, last = page.query.page, page.pages
    targets = [("First", 1, at > 2), ("Previous", at - 1, at > 1)]
    targets += [("Next", at + 1, at < last), ("Last", last, at < last - 1)]
    buttons = [
        b.button(label, f"{Action.INBOX}:{label}", str(number))
        for label, number, is_offered in targets
        if is_offered
    ]
    return [b.context(f"Page {at:,} of {last:,}"), *b.actions(buttons)] if buttons else []


def requester_form(query: InboxQuery, metadata: str) -> Block:
    picker = {"type": "users_select"}
    if USER_ID.fullmatch(query.requester):
        picker["initial_user"] = query.requester
    blocks = [input_block("requester", "Requester", picker, optional=True)]
    return form("Filter by requester", "Filter", Action.REQUESTER, metadata, blocks)


def read_requester(view: Block) -> str:
    return state_of(view, "requester").get("selected_user") or ""
