// Local times and countdowns.
const page = document.documentElement.lang;
const locale = navigator.languages.find((tag) => tag.split("-")[0] === page) ?? page;

const local = new Intl.DateTimeFormat(locale, {
  day: "numeric", month: "short", year: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});
for (const time of document.querySelectorAll("time[data-local]")) {
  time.title = time.textContent;
  time.textContent = local.format(new Date(time.dateTime));
}

const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]].map(([unit, size]) => ({
  size, words: new Intl.NumberFormat(locale, { style: "unit", unit, unitDisplay: "long" }),
}));

// Two units at most, rounded up as the server does.
function duration(seconds) {
  const step = seconds > 86400 ? 3600 : seconds > 3600 ? 60 : 1;
  let left = Math.ceil(seconds / step) * step;
  const parts = [];
  for (const { size, words } of units) {
    if (left >= size) parts.push(words.format(Math.floor(left / size)));
    left %= size;
  }
  return parts.join(" ") || units[3].words.format(0);
}

// The server gives the seconds left, so a wrong clock here does no harm. They are
// counted on the wall clock, which unlike timers runs on while a phone sleeps.
const start = Date.now();
const running = new Set(document.querySelectorAll("[data-countdown], [data-wait], [data-held], [data-after]"));

function tick() {
  const elapsed = Date.now() - start;
  for (const element of running) {
    const { countdown, wait, held, after, done } = element.dataset;
    const left = Math.max(0, Math.ceil((countdown ?? wait ?? held ?? after) - elapsed / 1000));
    if (countdown) element.textContent = duration(left);
    if (held) element.disabled = left > 0;
    if (after) element.hidden = left > 0;
    if (left > 0) continue;
    running.delete(element);
    if (wait) {
      // The end is the only moment that a screen reader is told of.
      element.hidden = true;
      element.nextElementSibling.textContent = done;
    }
  }
  if (running.size) setTimeout(tick, 1000 - (elapsed % 1000));
}
tick();
