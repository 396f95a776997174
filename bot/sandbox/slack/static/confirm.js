import { $, el } from "./dom.js";
import { place, restore, trap } from "./focus.js";
import { plain, rich } from "./text.js";

const dialog = $("#confirm");
trap(dialog);

// Shows a button's confirmation, and resolves to whether the person went ahead.
export function confirmed({ title, text, confirm, deny, style = "primary" }) {
  const opener = place();
  return new Promise((resolve) => {
    const finish = (answer) => {
      dialog.close();
      restore(opener);
      resolve(answer);
    };
    dialog.oncancel = () => finish(false);
    dialog.replaceChildren(
      el("h2", { id: "confirm-title" }, plain(title)),
      el("div", { id: "confirm-text", class: "body block" }, rich(text)),
      el(
        "footer",
        {},
        el("button", { autofocus: true, click: () => finish(false) }, plain(deny)),
        el("button", { class: style, click: () => finish(true) }, plain(confirm)),
      ),
    );
    dialog.showModal();
  });
}
