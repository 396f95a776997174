import { $, el, keyed } from "./dom.js";

export function showSignals(signals, send) {
  $("#signals").hidden = !signals.length;
  const byKey = new Map(signals.map((each) => [`${each.thread} ${each.name}`, each]));
  keyed($("#signals div"), [...byKey.keys()], (key) => form(byKey.get(key), send));
}

function form({ thread, name, data }, send) {
  const box = el("textarea", { rows: 2, "aria-label": `The data of ${name}` }, JSON.stringify(data));
  const submit = (event) => {
    event.preventDefault();
    send({ thread, name, data: box.value });
  };
  return el("form", { submit }, el("span", {}, `To ${thread}`), box, el("button", {}, `Send ${name}`));
}
