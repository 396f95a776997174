import { block } from "./blocks.js";
import { $, draw, el, keyed } from "./dom.js";
import { restore } from "./focus.js";

const list = $("#messages");

export const atBottom = () => list.scrollHeight - list.scrollTop - list.clientHeight < 40;

export function scrollToBottom() {
  list.scrollTop = list.scrollHeight;
}

// When the footer grows, or a phone's keyboard comes up, the end of the list stays where it was.
let height = 0;
new ResizeObserver(() => {
  if (height > list.clientHeight) list.scrollTop += height - list.clientHeight;
  height = list.clientHeight;
}).observe(list);

export function showEndOfThread(ts) {
  list.querySelector(`[data-key="${ts}"] .reply-button`)?.scrollIntoView({ block: "nearest" });
}

export function showMessages({ messages, users, shortcuts }, actions) {
  const names = new Map(users.map(({ id, name }) => [id, name]));
  const threads = new Map();
  for (const message of messages) {
    const thread = threads.get(message.thread_ts);
    if (thread) thread.push(message);
    else threads.set(message.ts, [message]);
  }
  for (const section of keyed(list, [...threads.keys()], () => el("section", { class: "thread" }))) {
    const thread = threads.get(section.dataset.key);
    const [root] = thread;
    const keys = [...thread.map((each) => each.ts), ...(root.ephemeral ? [] : ["reply"])];
    const create = (key) =>
      key === "reply"
        ? replyButton(section, root.ts, actions)
        : el("article", { class: "message", "data-ts": key, "aria-labelledby": `by-${key} at-${key}` });
    const nodes = keyed(section, keys, create);
    thread.forEach((message, index) => {
      const node = nodes[index];
      const author = names.get(message.user);
      node.classList.toggle("reply", index > 0);
      node.classList.toggle("ephemeral", message.ephemeral);
      draw(node, [message.edits, shortcuts], () => content(message, author, shortcuts, actions));
    });
  }
}

export function reveal(ts) {
  list.querySelector(".linked")?.classList.remove("linked");
  const node = list.querySelector(`[data-ts="${ts}"]`);
  node?.classList.add("linked");
  node?.scrollIntoView({ block: "center" });
  if (node) restore({ node });
  return Boolean(node);
}

function replyButton(section, ts, { reply }) {
  const click = () => reply(ts, section.querySelector(".block")?.innerText);
  const about = { "aria-describedby": `by-${ts} at-${ts}` };
  return el("button", { type: "button", class: "reply-button", click, ...about }, "Reply");
}

// A phone has no hovering, so there this opens the message's menu.
function moreButton() {
  const click = () => node.setAttribute("aria-expanded", node.ariaExpanded !== "true");
  const state = { "aria-label": "More actions", "aria-expanded": "false", "data-control": "more" };
  const node = el("button", { type: "button", class: "more", click, ...state }, "···");
  return node;
}

// `author` is a person's name, and undefined for the bot.
function content(message, author, shortcuts, { click, shortcut, notify }) {
  const { ts, blocks, edits, link, ephemeral } = message;
  const time = new Date(ts * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const press = (action) => click({ ts, ...action });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(link);
      notify("Link copied.");
    } catch {
      notify(`The link is ${link}`);
    }
  };
  const item = (label, click) => el("button", { type: "button", "data-control": label, click }, label);
  const menu = [
    ...shortcuts.map((label) => item(label, () => shortcut({ ts, label }))),
    item("Copy link", copy),
  ];
  const header = el(
    "header",
    {},
    el("strong", { id: `by-${ts}` }, author ?? "Signoff"),
    !author && el("span", { class: "tag" }, "APP"),
    ephemeral
      ? el("span", { id: `at-${ts}` }, time)
      : el("a", { id: `at-${ts}`, class: "permalink", "data-control": "permalink", href: link }, time),
    edits > 0 && el("span", {}, "(edited)"),
    ephemeral
      ? el("span", { class: "private" }, "Only visible to you")
      : [moreButton(), el("span", { class: "menu" }, menu)],
  );
  const avatar = { class: author ? "avatar person" : "avatar", "aria-hidden": "true" };
  return [
    el("div", avatar, author?.[0] ?? "✓"),
    el("div", { class: "content" }, header, blocks.map((each) => block(each, press))),
  ];
}
