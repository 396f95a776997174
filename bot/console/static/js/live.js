// Keeps a part of a page current. The part is an element with an id and these attributes:
//
//   data-live          The address to take it from again. Empty means the page's own.
//   data-live-every    Seconds between looks. The default is 3.
//   data-live-check    Optional: a cheap address that answers with a version, as plain text.
//   data-live-version  With that: the version shown. The part is fetched only when they differ.
//
// The part is changed in place, so focus, scroll and open details stay. Give an id to whatever can
// move, such as a list's items. A form that has been typed in is left exactly as it is, and so is
// one with data-live-keep, such as one that came back with an error.
import { localizeTimes } from "./times.js";

const PATIENCE = 30_000;
const LONGEST_PAUSE = 30_000;
const TROUBLES = {
  401: "You are signed out, so this page no longer updates. Sign in again from Slack.",
  403: "You may no longer see this, so the page no longer updates.",
  404: "This is gone, so the page no longer updates.",
  offline: "Signoff can't be reached, so this page may be out of date. Still trying.",
  other: "Signoff couldn't update this page, so it may be out of date. Still trying.",
};
const typedIn = new Set(document.querySelectorAll("[data-live-keep]"));

// Not `.id`, which in a form is any field of that name.
function idOf(node) {
  return node.getAttribute?.("id");
}

function morph(old, fresh) {
  if (typedIn.has(old) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // The reader opens details, and only scripts set a style.
    if (name === "open" || name === "style" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(parent, source) {
  const keyOf = (node) => `${node.nodeName}#${idOf(node)}`;
  const spare = Map.groupBy([...parent.children].reverse(), keyOf);
  const texts = [...parent.childNodes].filter((node) => node.nodeType !== Node.ELEMENT_NODE);
  const wanted = [...source.childNodes].map((fresh) => {
    const old = spare.get(keyOf(fresh))?.pop();
    if (old) morph(old, fresh);
    return old ?? fresh;
  });
  const unwanted = new Set([...spare.values()].flat());
  for (const node of [...texts, ...unwanted]) {
    if (![...typedIn].some((form) => node.contains(form))) node.remove();
  }
  // An element is moved only if the order has changed, since that takes its focus and scroll.
  let next = parent.firstChild;
  for (const node of wanted) {
    while (unwanted.has(next)) next = next.nextSibling;
    if (next === node) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// What the reader is looking at, best first. Not every browser holds the page still by itself.
function anchorsIn(part) {
  const candidates = [document.activeElement, ...(scrollY > 0 ? part.querySelectorAll("[id]") : [])];
  return candidates
    .filter((element) => part.contains(element) && element.getClientRects().length)
    .map((element) => [element, element.getBoundingClientRect().top])
    .filter(([, top]) => top >= 0 && top < innerHeight);
}

async function read(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw response;
  return response.text();
}

async function update(part) {
  const { live, liveCheck, liveVersion } = part.dataset;
  if (liveCheck && (await read(liveCheck)) === liveVersion) return;
  const page = new DOMParser().parseFromString(await read(live || location.href), "text/html");
  const fresh = page.getElementById(part.id);
  if (!fresh) throw new Response(null, { status: 404 });
  const focused = document.activeElement;
  localizeTimes(fresh);
  const anchors = anchorsIn(part);
  morph(part, fresh);
  const [anchor, top] = anchors.find(([element]) => element.isConnected) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  if (focused !== document.activeElement) {
    (focused.isConnected ? focused : part.closest("main")).focus({ preventScroll: true });
  }
  document.title = page.title;
  part.dispatchEvent(new CustomEvent("live:updated", { bubbles: true }));
}

// It is in the page while empty, since a screen reader announces only changes to one that is.
function bannerFor(part) {
  const banner = document.createElement("p");
  banner.setAttribute("role", "status");
  Object.assign(banner.style, { top: "8px", zIndex: 5 });
  part.before(banner);
  return (text) => {
    if (banner.textContent !== text) banner.textContent = text;
    banner.className = text ? "note warn" : "unseen";
    banner.style.position = text ? "sticky" : "";
    part.classList.toggle("is-live", !text);
  };
}

function follow(part) {
  const say = bannerFor(part);
  const every = 1000 * (Number(part.dataset.liveEvery) || 3);
  let timer, isBusy = false, failures = 0;

  async function look() {
    clearTimeout(timer);
    if (document.hidden || isBusy) return;
    isBusy = true;
    let isFinal = false;
    try {
      await update(part);
      failures = 0;
      say("");
    } catch (error) {
      failures += 1;
      isFinal = error.status in TROUBLES;
      say(TROUBLES[error.status ?? "offline"] ?? TROUBLES.other);
    }
    isBusy = false;
    // Coming back to the tab tries again even so: they may have signed in elsewhere.
    if (!isFinal) timer = setTimeout(look, Math.min(every * 2 ** failures, Math.max(every, LONGEST_PAUSE)));
  }

  say("");
  timer = setTimeout(look, every);
  document.addEventListener("visibilitychange", look);
  addEventListener("online", look);
  part.addEventListener("input", (event) => typedIn.add(event.target.form ?? event.target));
  part.addEventListener("reset", (event) => typedIn.delete(event.target));
}

document.querySelectorAll("[data-live]").forEach(follow);
