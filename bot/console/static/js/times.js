// Puts the times of a page in the reader's zone and language.
const STYLES = {
  short: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" },
  full: { dateStyle: "medium", timeStyle: "medium" },
  clock: { timeStyle: "medium" },
};

export function localizeTimes(root) {
  for (const element of root.querySelectorAll("time[datetime]")) {
    const at = new Date(element.dateTime);
    const style = { ...STYLES[element.dataset.style] };
    if (style.month && at.getFullYear() !== new Date().getFullYear()) style.year = "numeric";
    element.title = at.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    if (element.dataset.style) element.textContent = at.toLocaleString([], style);
  }
}

localizeTimes(document);
