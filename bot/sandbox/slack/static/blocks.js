// Draws Slack's blocks, with their buttons and menus.
import { confirmed } from "./confirm.js";
import { el } from "./dom.js";
import { plain, rich, SAFE_URL } from "./text.js";

// `press(action)` is called when a button or a menu is used, and may return a promise.
export function block(data, press) {
  const control = (each) => {
    const action = { block_id: data.block_id, action_id: each.action_id, value: each.value };
    return (each.options ? menu : button)(each, (more) => press({ ...action, ...more }));
  };
  const text = (each) => el("div", {}, rich(each));
  switch (data.type) {
    case "header":
      return el("h3", { class: "block" }, plain(data.text));
    case "divider":
      return el("hr", { class: "block" });
    case "context":
      return el("div", { class: "block context" }, data.elements.map(text));
    case "actions":
      return el("div", { class: "block actions" }, data.elements.map(control));
    case "rich_text":
      return el("div", { class: "block" }, rich(data));
    case "table":
      return table(data);
    default: {
      const fields = data.fields && el("div", { class: "fields" }, data.fields.map(text));
      const body = el("div", {}, data.text && text(data.text), fields);
      return el("div", { class: "block section" }, body, data.accessory && control(data.accessory));
    }
  }
}

function button(data, press) {
  const click = async () => {
    if (data.confirm && !(await confirmed(data.confirm))) return;
    if (SAFE_URL.test(data.url ?? "")) window.open(data.url, "_blank", "noopener");
    node.classList.add("busy");
    await press();
    node.classList.remove("busy");
  };
  const label = plain(data.text);
  const attributes = {
    type: "button",
    class: data.style,
    "aria-label": data.accessibility_label,
    "data-control": label,
    "data-value": data.value,
    click,
  };
  const node = el("button", attributes, label);
  return node;
}

function menu(data, press) {
  const label = plain(data.placeholder) ?? "Select an item";
  const chosen = data.initial_option?.value;
  const option = ({ value, text }) =>
    el("option", { value, selected: value === chosen }, plain(text));
  const change = (event) => press({ chosen: event.target.value });
  return el(
    "select",
    { "aria-label": label, "data-control": data.action_id, change },
    !chosen && el("option", { selected: true, disabled: true }, label),
    data.options.map(option),
  );
}

// It scrolls sideways by itself, so it is a stop for the keyboard.
function table({ rows: [head, ...rows], column_settings: columns = [] }) {
  const row = (cells, tag, scope) => {
    const cell = (each, index) => {
      const { align = "left", is_wrapped: wrapped } = columns[index] ?? {};
      return el(tag, { scope, class: wrapped ? `${align} wrapped` : align }, rich(each));
    };
    return el("tr", {}, cells.map(cell));
  };
  const body = el("tbody", {}, rows.map((cells) => row(cells, "td")));
  return el(
    "div",
    { class: "block table", role: "group", "aria-label": "Table", "data-control": "table", tabindex: 0 },
    el("table", {}, el("thead", {}, row(head, "th", "col")), body),
  );
}
