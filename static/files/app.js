// Pages work without these scripts, passkeys apart.
import "./time.js";

const all = (selector) => document.querySelectorAll(selector);

document.querySelector(".problems")?.focus();

// Left to itself, a browser scrolls the box's label out of sight.
for (const link of all(".problems a")) {
  link.addEventListener("click", (event) => {
    const box = document.getElementById(link.hash.slice(1));
    if (!box) return;
    event.preventDefault();
    box.labels[0].scrollIntoView();
    box.focus({ preventScroll: true });
  });
}

for (const button of all("[data-reveal]")) {
  const input = document.getElementById(button.getAttribute("aria-controls"));
  const reveal = (shown) => {
    input.type = shown ? "text" : "password";
    for (const label of button.children) label.hidden = (label.dataset.when === "shown") !== shown;
  };
  button.hidden = false;
  button.addEventListener("click", () => reveal(input.type === "password"));
  // Browsers remember what was submitted from a plain text box.
  input.form?.addEventListener("submit", () => reveal(false));
}

for (const button of all("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.parentElement.querySelector("[role=status]").textContent = button.dataset.done;
  });
}

for (const button of all("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

for (const trouble of all("[data-delivery]")) import("./delivery.js").then((delivery) => delivery.follow(trouble));

const textedCode = window.OTPCredential && document.querySelector("form:has([name=factor][value=sms]) [name=code]");
if (textedCode) import("./otp.js").then((otp) => otp.fill(textedCode));

// "Stay signed in" is asked once, and holds for every way in on its page.
const stay = document.querySelector("[type=checkbox][name=remember]");
function copyStay() {
  for (const copy of all("[type=hidden][name=remember]")) copy.value = stay.checked ? stay.value : "";
}
if (stay) document.addEventListener("submit", copyStay, { capture: true });

// A browser never sends a link's #fragment, but keeps it across redirects. So each step of a
// sign-in hands it to the next, and the last redirect takes it to the page that was wanted.
if (location.hash && document.body.matches(".narrow")) {
  for (const form of all("form[action^='/']")) form.setAttribute("action", form.getAttribute("action") + location.hash);
  for (const link of all("a[href^='/'][href*='next=']")) link.hash = location.hash;
}

// Steps that a form must finish before it is sent. One that resolves to false stops it.
const steps = new Map();
const addStep = (form, step) => steps.set(form, [...(steps.get(form) ?? []), step]);

for (const form of all("form[data-work]")) {
  addStep(form, import("./work.js").then((work) => work.prepare(form), () => () => true));
}
for (const form of window.PublicKeyCredential ? all("form[data-passkey]") : []) {
  form.hidden = false;
  addStep(form, import("./passkey.js").then((passkey) => passkey.prepare(form), () => () => location.reload()));
}
if (window.PublicKeyCredential) for (const note of all("[data-no-passkey]")) note.hidden = true;

// A busy form ignores further presses. Its button is never disabled, since a
// disabled button's name and value are not sent.
const busy = new Map();
let released;

function rest(form) {
  const { button, timer } = busy.get(form) ?? {};
  clearTimeout(timer);
  button?.removeAttribute("aria-busy");
  busy.delete(form);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form === released || form.getAttribute("method") !== "post") return;
  if (busy.has(form)) return event.preventDefault();
  const state = { button };
  busy.set(form, state);
  button?.setAttribute("aria-busy", "true");

  if (steps.has(form)) {
    event.preventDefault();
    for (const step of steps.get(form)) if (!(await (await step)())) return rest(form);
    await new Promise((resume) => setTimeout(resume)); // a form cannot be sent during its own submit event
    released = form;
    form.requestSubmit(button);
    released = null;
  }
  // A download or a stopped request leaves this page in place.
  state.timer = setTimeout(rest, 8000, form);
});

// An app's code works once, so this goes through the guard above against a second press.
document.querySelector("form[data-send]")?.requestSubmit();

addEventListener("pageshow", (event) => event.persisted && [...busy.keys()].forEach(rest));

// Back can bring a page out of the browser's memory, offering what has been done since.
addEventListener("pageshow", (event) => {
  const path = document.querySelector("[data-current]")?.dataset.current;
  if (event.persisted && path) location.replace(path);
});
