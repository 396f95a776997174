import { block } from "./blocks.js";
import { $, draw, el } from "./dom.js";

// `view` is null until the app has published one for this person.
export function showHome(view, click) {
  const press = (action) => click({ home: true, ...action });
  draw($("#home"), view?.hash ?? null, () =>
    view ? [el("div", { class: "content" }, view.blocks.map((each) => block(each, press)))] : [],
  );
}
