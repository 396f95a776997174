// Slack's date tokens, in the browser's time zone and language.
const SECONDS = { year: 31536000, month: 2592000, day: 86400, hour: 3600, minute: 60, second: 1 };
const relative = new Intl.RelativeTimeFormat([], { numeric: "auto" });

const day = (options) => (moment) => moment.toLocaleDateString([], options);
const TOKENS = new Map(
  Object.entries({
    date: day({ month: "long", day: "numeric" }),
    date_short: day({ dateStyle: "medium" }),
    date_long: day({ dateStyle: "full" }),
    date_long_full: day({ dateStyle: "long" }),
    date_slash: day({ year: "numeric", month: "2-digit", day: "2-digit" }),
    date_num: (moment) => moment.toLocaleDateString("sv"),
    day_divider: day({ weekday: "long", month: "long", day: "numeric" }),
    time: (moment) => moment.toLocaleTimeString([], { timeStyle: "short" }),
    time_secs: (moment) => moment.toLocaleTimeString(),
    ago,
  }),
);

function ago(moment) {
  const seconds = (moment - Date.now()) / 1000;
  const fits = ([, length]) => Math.abs(seconds) >= length;
  const [unit, length] = Object.entries(SECONDS).find(fits) ?? ["second", 1];
  return relative.format(Math.round(seconds / length), unit);
}

// "yesterday", "today" or "tomorrow", and otherwise nothing.
function nearDay(moment) {
  const midnight = (each) => new Date(each).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(moment) - midnight(Date.now())) / 1000 / SECONDS.day);
  return Math.abs(days) <= 1 && relative.format(days, "day");
}

// The fallback serves for a token that isn't known here.
export function localDate({ date, format, text: fallback }) {
  const moment = new Date(date * 1000);
  if (Number.isNaN(moment.getTime())) return fallback;
  const written = format.replace(
    /\{(\w+?)(_pretty)?\}/g,
    (token, name, pretty) => (pretty && nearDay(moment)) || (TOKENS.get(name)?.(moment) ?? token),
  );
  return written.includes("{") ? fallback : written;
}
