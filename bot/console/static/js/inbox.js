// On a card's page: picking calls of a batch, and sending the form only once.
const form = document.querySelector("form.card-page");
const picks = [...document.querySelectorAll("input[name=call]")];

if (picks.length) {
  const all = form.querySelector("[data-pick-all]");
  const note = form.querySelector("[data-picked]");
  const advice = note.textContent;
  const show = () => {
    const count = picks.filter((each) => each.checked).length;
    all.checked = count === picks.length;
    all.indeterminate = count > 0 && !all.checked;
    form.querySelector("[data-for=all]").hidden = count > 0;
    form.querySelector("[data-for=picked]").hidden = count === 0;
    note.textContent = count ? `${count} of ${picks.length} picked.` : advice;
  };
  all.hidden = false;
  all.addEventListener("change", () => picks.forEach((each) => (each.checked = all.checked)));
  form.addEventListener("change", show);
  addEventListener("pageshow", show);
  show();
}

// A second click would replace the first one's answer with "already decided".
let sentAt = -Infinity;
form?.addEventListener("submit", (event) => {
  if (event.submitter?.formMethod === "dialog") return;
  if (event.timeStamp - sentAt < 3000) event.preventDefault();
  else sentAt = event.timeStamp;
});
