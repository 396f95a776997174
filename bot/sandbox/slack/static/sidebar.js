// Who is acting, and where they can go. On a phone the places fold away behind a button.
import { $, draw, el, keyed } from "./dom.js";

const toggle = $("#toggle-places");
const isUnfolded = () => toggle.getAttribute("aria-expanded") === "true";

export function fold() {
  if (!isUnfolded()) return;
  toggle.setAttribute("aria-expanded", false);
  toggle.focus();
}

export function showSidebar({ users, channels, channel, console: hasConsole }, { user, home }, go) {
  const option = ({ id, name, role }) =>
    el("option", { value: id, selected: id === user }, `${name} (${role || "no role"})`);
  draw($("#user"), users, () => users.map(option));

  Object.assign($("#open-console"), { href: `/console/as/${user}`, hidden: !hasConsole });
  $("#open-home").setAttribute("aria-current", home);
  const here = channels.find((each) => each.id === channel);
  const title = home ? "Signoff: Home" : nameOf(here);
  draw($("#title"), title, () => [title]);

  const elsewhere = channels.filter((each) => home || each !== here);
  const count = elsewhere.reduce((sum, each) => sum + each.mentions, 0);
  draw($("#elsewhere"), count, () => [mentions(count)]);

  const create = (id) =>
    el("button", { "data-channel": id, click: () => go({ channel: id, home: false }) });
  keyed($("#channels"), channels.map((each) => each.id), create).forEach((node, index) => {
    const each = channels[index];
    const note = [
      each.user && "direct message",
      each.archived && "archived",
      !each.member && "bot not in it",
    ].find(Boolean);
    node.classList.toggle("direct", Boolean(each.user));
    node.setAttribute("aria-current", !home && each === here);
    draw(node, each, () => [nameOf(each), note && el("small", {}, note), mentions(each.mentions)]);
  });
}

const nameOf = (channel) => (channel.user ? "Signoff" : `# ${channel.name}`);

function mentions(count) {
  const label = `${count} for you`;
  const mark = { class: "mentions", role: "img", "aria-label": label, title: label };
  return count && el("span", mark, `@ ${count}`);
}

toggle.addEventListener("click", () => toggle.setAttribute("aria-expanded", !isUnfolded()));
$("#sidebar").addEventListener("keydown", (event) => event.key === "Escape" && fold());

// The list covers the conversation, so it goes once attention has moved there.
for (const name of ["focusin", "pointerdown"]) {
  $("main").addEventListener(name, () => toggle.setAttribute("aria-expanded", false));
}
