import { block } from "./blocks.js";
import { $, draw, el } from "./dom.js";

// `view` is null until the app has published one for this person.
export function showHome(view, click) {
  const press = ({ block_id }, { action_id }) => click({ home: true, block_id, action_id });
  draw($("#home"), view?.hash ?? null, () =>
    view ? [el("div", { class: "content" }, view.blocks.map((each) => block(each, press)))] : [],
  );
}
