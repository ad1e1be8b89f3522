// Solves the server's ALTCHA proof of work in the background.
const renewAfter = 8 * 60 * 1000; // a challenge lasts 10 minutes
const batch = 8;

const fromHex = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
const toHex = (buffer) => Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");

// Finds the counter whose key, derived from nonce + counter, starts with the prefix.
export async function solve({ nonce, salt, cost, keyLength, keyPrefix }, signal) {
  const method = { name: "PBKDF2", hash: "SHA-256", salt: fromHex(salt), iterations: cost };
  const start = fromHex(nonce);
  const derive = async (counter) => {
    const password = new Uint8Array(start.length + 4);
    password.set(start);
    new DataView(password.buffer).setUint32(start.length, counter);
    const key = await crypto.subtle.importKey("raw", password, "PBKDF2", false, ["deriveBits"]);
    return { counter, derivedKey: toHex(await crypto.subtle.deriveBits(method, key, keyLength * 8)) };
  };
  for (let first = 0; !signal.aborted; first += batch) {
    const tries = await Promise.all(Array.from({ length: batch }, (_, i) => derive(first + i)));
    const solution = tries.find(({ derivedKey }) => derivedKey.startsWith(keyPrefix));
    if (solution) return solution;
  }
  throw new Error("abandoned");
}

async function proof(identifier, controller) {
  const { signal } = controller;
  let timer = setTimeout(() => controller.abort(), 10000);
  try {
    const reply = await fetch("/login/work?" + new URLSearchParams({ identifier }), { signal, cache: "no-store" });
    if (reply.status !== 200) return ""; // a known browser is asked for none
    const challenge = await reply.json();
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(), 60000);
    const payload = JSON.stringify({ challenge, solution: await solve(challenge.parameters, signal) });
    return btoa(String.fromCharCode(...new TextEncoder().encode(payload)));
  } catch {
    return ""; // the server decides what a form without a proof may do
  } finally {
    clearTimeout(timer);
  }
}

// Starts work for the form, and returns the step that waits for it.
export function prepare(form) {
  const field = form.querySelector("[name=work]");
  const subject = form.querySelector("[data-work-for]");
  let job;

  function current() {
    const identifier = subject?.value ?? "";
    if (job?.identifier === identifier && Date.now() - job.started < renewAfter) return job;
    job?.controller.abort();
    field.value = "";
    const next = (job = { identifier, started: Date.now(), controller: new AbortController() });
    next.done = proof(identifier, next.controller).then((value) => {
      next.failed = !value;
      if (job === next) field.value = value;
    });
    return next;
  }

  const refresh = () => document.hidden || current();
  current();
  subject?.addEventListener("change", current);
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, 30000);

  return async () => {
    if (job.failed || job.spent) job.started = 0;
    let awaited;
    while (awaited !== current()) await (awaited = job).done;
    job.spent = true; // a proof is good once
    return true;
  };
}
