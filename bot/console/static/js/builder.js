// Checks the form as it is typed in. The server draws the page again, and only the parts marked
// data-checked are taken from it, so the fields themselves are never touched.
const PAUSE = 350;
const form = document.getElementById("draft");
const verdict = document.getElementById("verdict");
let timer, latest, isUnsaved = form.hasAttribute("data-unsaved");

function show(page) {
  for (const part of document.querySelectorAll("[data-checked]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh) continue;
    // While there is a problem, the last good graph and changes stay.
    const isOutdated = fresh.hasAttribute("data-outdated");
    part.classList.toggle("is-outdated", isOutdated);
    if (!isOutdated && part.innerHTML !== fresh.innerHTML) {
      part.replaceChildren(...fresh.childNodes);
      for (const frame of part.querySelectorAll(".scrolls")) frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
    }
    if (part.matches(".problem") && part.textContent) part.closest("details")?.setAttribute("open", "");
  }
  for (const field of form.querySelectorAll("[aria-invalid]")) {
    field.setAttribute("aria-invalid", Boolean(document.getElementById(`${field.id}-problem`).textContent));
  }
}

async function check() {
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const body = new URLSearchParams(new FormData(form));
  body.set("do", "check");
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body, signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (page.getElementById("draft")) show(page);
    else verdict.textContent = `This can't be checked. ${page.querySelector("main p, p")?.textContent ?? ""}`;
  } catch {
    if (!signal.aborted) verdict.textContent = "The demo can't be reached, so this isn't checked.";
  }
}

form.addEventListener("input", () => {
  isUnsaved = true;
  clearTimeout(timer);
  timer = setTimeout(check, PAUSE);
});

form.addEventListener("submit", (event) => {
  clearTimeout(timer);
  latest?.abort();
  if (event.submitter?.value === "check") {
    event.preventDefault();
    check();
    return;
  }
  isUnsaved = false;
  verdict.textContent = event.submitter.value === "save" ? "Saving and reloading…" : "Connecting…";
});

addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
document.getElementById("check").hidden = true;
form.querySelector(".problem:not(:empty)")?.closest(".field").querySelector("input:not([type=hidden]), select, textarea")?.focus();
