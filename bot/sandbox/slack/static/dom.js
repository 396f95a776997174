export const $ = (selector) => document.querySelector(selector);

// Strings become text nodes, so nothing that an app sends is ever read as HTML.
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== false) {
      node.setAttribute(name, value === true ? "" : value);
    }
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const drawn = new WeakMap();

// Redraws only when the data differs, which leaves focus and selection alone between polls.
export function draw(node, data, children) {
  const signature = JSON.stringify(data);
  if (drawn.get(node) === signature) return;
  drawn.set(node, signature);
  node.replaceChildren(...children().filter(Boolean));
}

// Gives the parent one child for each key, keeping the nodes that it already has.
export function keyed(parent, keys, create) {
  const wanted = new Set(keys);
  const nodes = new Map();
  for (const node of [...parent.children]) {
    if (wanted.has(node.dataset.key)) nodes.set(node.dataset.key, node);
    else node.remove();
  }
  let next = parent.firstElementChild;
  return keys.map((key) => {
    const node = nodes.get(key) ?? create(key);
    node.dataset.key = key;
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
    return node;
  });
}
