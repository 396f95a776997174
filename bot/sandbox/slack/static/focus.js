// Keeps the keyboard's place while the page is redrawn, and inside an open dialog.
const TABBABLE = "a[href], button, input, select, textarea, [tabindex='0']";
const REGION = ".message, #home, #messages, dialog, #outside";

const usable = (node) => Boolean(node?.isConnected && node.checkVisibility());
const all = (region, selector) => [...region.querySelectorAll(selector)];
const named = (region, name) =>
  all(region, "[data-control]").filter((each) => each.dataset.control === name);

// Describes where the focus is, well enough to find the place again once its node has gone.
export function place() {
  const node = document.activeElement;
  const region = node?.closest(REGION);
  if (!region) return { node };
  const { control, value } = node.dataset;
  return {
    node,
    region,
    control,
    value,
    wasAlone: named(region, control).length === 1,
    index: all(region, ".block").indexOf(node.closest(".block")),
  };
}

export function restore(was) {
  const target = usable(was.node) ? was.node : successor(was);
  if (!target || target === document.body) return;
  if (!target.matches(`${TABBABLE}, summary`)) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

// Another item's Approve never inherits the focus, or a second Enter would decide it unread.
function successor({ region, control, value, wasAlone, index }) {
  if (!usable(region)) return all(document, "#messages, #home").find(usable);
  const alike = control ? named(region, control) : [];
  const same = alike.find((each) => each.dataset.value === value);
  if (same) return same;
  if (wasAlone && alike.length === 1 && !alike[0].matches(".primary, .danger")) return alike[0];
  if (region.matches(".message")) return region;
  const blocks = all(region, ".block");
  return blocks[Math.min(index, blocks.length - 1)] ?? region;
}

export function keepingFocus(redraw) {
  const was = place();
  redraw();
  if (document.activeElement === document.body) restore(was);
}

// A modal dialog makes the page inert, but would still let Tab out to the browser's own bar.
export function trap(dialog) {
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Tab") return;
    const stops = all(dialog, TABBABLE).filter(usable);
    if (event.shiftKey) stops.reverse();
    if (document.activeElement !== stops.at(-1)) return;
    event.preventDefault();
    stops[0].focus();
  });
}
