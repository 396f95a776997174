import { block } from "./blocks.js";
import { $, draw, el } from "./dom.js";
import { place, restore, trap } from "./focus.js";
import { plain, rich } from "./text.js";

const CHOICES = { checkboxes: "checkbox", radio_buttons: "radio" };
const dialog = $("#modal");
trap(dialog);

// Like Slack, a view keeps what was typed into it when it is updated, or covered by another.
const typed = new Map();
let opener = null;

// `act(action, body)` sends something that the user did, and resolves to the server's answer.
export function showModal(view, users, act) {
  if (!view) {
    dialog.close();
    draw(dialog, null, () => []);
    typed.clear();
    if (opener) restore(opener);
    opener = null;
    return;
  }
  opener ??= place();
  const focusedField = document.activeElement.closest(".field")?.dataset.block;
  const wasInside = dialog.open && dialog.dataset.view === view.id;
  draw(dialog, view.hash, () => {
    if (dialog.open) typed.set(dialog.dataset.view, entered());
    return [form(view, users, act, typed.get(view.id) ?? {})];
  });
  dialog.dataset.view = view.id;
  dialog.oncancel = (event) => {
    event.preventDefault();
    act("close");
  };
  if (!dialog.open) dialog.showModal();
  if (!wasInside) focusField();
  else if (focusedField && !dialog.contains(document.activeElement)) focusField(focusedField);
}

// Without a block id, the first field. The top of the view stays in sight, to be read first.
function focusField(id) {
  const fields = [...dialog.querySelectorAll(".field")];
  const field = fields.find((each) => each.dataset.block === id) ?? fields[0];
  const target = field?.querySelector("input:checked") ?? field?.querySelector("input, select, textarea");
  (target ?? dialog.querySelector(".body")).focus({ preventScroll: !id });
}

function form(view, users, act, kept) {
  const problem = el("p", { class: "problem", role: "alert" });
  const press = async (action) => {
    problem.textContent = (await act("click", { ...action, values: entered() })).problem ?? "";
  };
  const send = view.submit && el("button", { class: "primary" }, plain(view.submit));
  const submit = async (event) => {
    event.preventDefault();
    if (send.classList.contains("busy")) return; // Disabling it would drop the focus.
    send.classList.add("busy");
    const answer = await act("submit", { values: entered() });
    send.classList.remove("busy");
    problem.textContent = answer.problem ?? "";
    showErrors(answer.errors ?? {});
  };
  const blocks = view.blocks.map((each, index) =>
    each.type === "input"
      ? field(each, `field-${index}`, users, kept[each.block_id])
      : block(each, press),
  );
  const close = { type: "button", click: () => act("close") };
  return el(
    "form",
    { submit, novalidate: true },
    el("h2", { id: "modal-title" }, plain(view.title)),
    el("div", { class: "body", role: "group", "aria-labelledby": "modal-title", tabindex: 0 }, blocks),
    el("footer", {}, problem, el("button", close, plain(view.close) ?? "Close"), send),
  );
}

function field(data, id, users, kept) {
  const { element } = data;
  const grouped = element.type in CHOICES;
  const described = { "aria-describedby": `${id}-error ${id}-hint` };
  const values = kept ?? initial(element);
  const label = plain(data.label);
  return el(
    grouped ? "fieldset" : "div",
    { class: "field", "data-block": data.block_id, ...(grouped ? described : {}) },
    grouped ? el("legend", {}, label) : el("label", { for: id }, label),
    data.optional && el("span", { class: "optional" }, " (optional)"),
    grouped ? choices(element, id, values) : control(element, { id, ...described }, users, values),
    el("p", { id: `${id}-error`, class: "error", role: "alert" }),
    el("p", { id: `${id}-hint`, class: "hint" }, plain(data.hint)),
  );
}

function initial(element) {
  const options = element.initial_options ?? [element.initial_option].filter(Boolean);
  if (element.options) return options.map((option) => option.value);
  if (element.initial_users) return element.initial_users;
  return [element.initial_value ?? element.initial_date ?? element.initial_user ?? ""];
}

function choices(element, name, values) {
  return element.options.map(({ value, text, description }) =>
    el(
      "label",
      { class: "choice" },
      el("input", { type: CHOICES[element.type], name, value, checked: values.includes(value) }),
      el("div", {}, rich(text), description && el("div", { class: "hint" }, rich(description))),
    ),
  );
}

// A menu's values, each with its label.
function offered(element, users) {
  if (element.options) return element.options.map(({ value, text }) => [value, plain(text)]);
  return users.filter((each) => !each.deleted).map(({ id, name }) => [id, name]);
}

function control(element, attributes, users, values) {
  const placeholder = plain(element.placeholder);
  if (element.type.endsWith("_select")) {
    const multiple = element.type.startsWith("multi_");
    const options = offered(element, users).map(([value, label]) =>
      el("option", { value, selected: values.includes(value) }, label),
    );
    const none = !multiple && el("option", { value: "" }, placeholder ?? "Select an item");
    return el("select", { ...attributes, multiple }, none, options);
  }
  const [value = ""] = values;
  const rows = Math.min(Math.max(value.split("\n").length, value.length / 60, 3), 14) | 0;
  if (element.multiline) return el("textarea", { ...attributes, placeholder, rows }, value);
  const type = element.type === "datepicker" ? "date" : "text";
  const inputmode = element.type === "number_input" ? "decimal" : undefined;
  return el("input", { ...attributes, type, inputmode, placeholder, value, autocomplete: "off" });
}

// Each field's values by block id: a list, empty when the field is.
function entered() {
  const filled = ":checked, textarea, input[type=text], input[type=date]";
  return Object.fromEntries(
    [...dialog.querySelectorAll(".field")].map((node) => [
      node.dataset.block,
      [...node.querySelectorAll(filled)].map((each) => each.value).filter(Boolean),
    ]),
  );
}

function showErrors(errors) {
  const messages = new Map(Object.entries(errors));
  for (const node of dialog.querySelectorAll(".field")) {
    const message = messages.get(node.dataset.block) ?? "";
    node.querySelector(".error").textContent = message;
    node.querySelector("input, select, textarea").setAttribute("aria-invalid", Boolean(message));
  }
  dialog.querySelector("[aria-invalid=true]")?.focus();
}
