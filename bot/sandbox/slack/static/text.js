// Draws text whose markup the server has already resolved into parts and spans.
import { localDate } from "./dates.js";
import { el } from "./dom.js";

export const SAFE_URL = /^(https?:\/\/|mailto:)/i;
const EMPHASIS = { code: "code", bold: "strong", italic: "em", strike: "s" };
const DIFF_LINES = { "+": "added", "-": "removed", "@": "hunk" };

export const plain = (text) =>
  text?.parts.flatMap((part) => part.spans.map((span) => span.text)).join("");

export const rich = (text) => text.parts.map(part);

function part(data) {
  if (data.kind === "list") {
    const items = data.items.map((item) => el("li", {}, item.spans.map(span)));
    const list = data.ordered ? el("ol", { start: data.start }, items) : el("ul", {}, items);
    list.style.marginLeft = `${data.indent * 1.5}em`;
    return list;
  }
  if (data.language === "diff") return diff(plain({ parts: [data] }));
  const tag = { section: "p", quote: "blockquote", preformatted: "pre" }[data.kind];
  return el(tag, {}, data.spans.map(span));
}

function diff(text) {
  const line = (each) => el("span", { class: DIFF_LINES[each[0]] }, each);
  return el("pre", { class: "diff" }, text.split(/(?<=\n)/).map(line));
}

function span(data) {
  let node = data.date ? el("time", { title: data.text }, localDate(data)) : data.text;
  if (data.mention) node = el("span", { class: "mention" }, node);
  if (SAFE_URL.test(data.url ?? "")) {
    const target = data.url.startsWith(`${location.origin}/`) ? undefined : "_blank";
    const link = { href: data.url, title: data.url, target, rel: "noreferrer" };
    node = el("a", { ...link, "data-control": data.url }, node);
  }
  for (const [style, tag] of Object.entries(EMPHASIS)) {
    if (data.style?.[style]) node = el(tag, {}, node);
  }
  return node;
}
