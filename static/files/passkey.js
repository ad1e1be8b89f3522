// Runs a WebAuthn ceremony and puts its result in the form.
const renewAfter = 8 * 60 * 1000; // the server's state lasts 10 minutes

const decode = (text) => Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt(0));
const encode = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");

// Password managers' credentials and older Safari lack toJSON and its inverse.
function fromJSON(options) {
  options.challenge = decode(options.challenge);
  for (const item of [options.user, options.allowCredentials, options.excludeCredentials].flat()) {
    if (item) item.id = decode(item.id);
  }
  return options;
}

function toJSON(credential) {
  const { id, rawId, type, authenticatorAttachment } = credential;
  const response = { transports: credential.response.getTransports?.() };
  for (const name of ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"]) {
    if (credential.response[name]) response[name] = encode(credential.response[name]);
  }
  const clientExtensionResults = credential.getClientExtensionResults();
  return JSON.stringify({ id, rawId: encode(rawId), type, authenticatorAttachment, response, clientExtensionResults });
}

let pending; // a browser runs one ceremony at a time
let prompting = false;
let resumeAutofill;

async function ceremony(form, mediation) {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  const credential = form.querySelector("[name=credential]");
  const state = form.querySelector("[name=state]");
  credential.value = state.value = "";

  const reply = await fetch(form.dataset.options, { method: "POST", body: new URLSearchParams(new FormData(form)), signal });
  if (reply.redirected && !mediation) location.assign(reply.url); // for example, to sign in again
  if (!reply.ok || reply.redirected) throw new Error("no passkey options");
  const answer = await reply.json();
  const request = { publicKey: fromJSON(answer.options.publicKey), mediation, signal };
  credential.value = toJSON(await navigator.credentials[form.dataset.passkey](request));
  state.value = answer.state;
}

// Returns the step that runs the form's ceremony.
export function prepare(form) {
  const alert = form.querySelector("[role=alert]");
  let chosen = false; // a passkey was picked from autofill
  let offered = 0;

  async function autofill() {
    if (!(await PublicKeyCredential.isConditionalMediationAvailable?.()) || prompting) return;
    offered = Date.now();
    try {
      await ceremony(form, "conditional");
    } catch {
      return; // nobody asked for this, so its failure needs no message
    }
    chosen = true;
    form.requestSubmit();
  }

  if ("autofill" in form.dataset) {
    const renew = () => document.hidden || Date.now() - offered < renewAfter || autofill();
    resumeAutofill = autofill;
    autofill();
    setInterval(renew, 30000);
    document.addEventListener("visibilitychange", renew);
    addEventListener("pageshow", (event) => event.persisted && autofill());
  }

  return async () => {
    alert.textContent = "";
    if (chosen) {
      chosen = false;
      return true;
    }
    prompting = true;
    try {
      await ceremony(form);
      return true;
    } catch ({ name }) {
      const { cancelled, exists, failed } = alert.dataset;
      alert.textContent = { NotAllowedError: cancelled, AbortError: cancelled, InvalidStateError: exists }[name] ?? failed;
      resumeAutofill?.();
      return false;
    } finally {
      prompting = false;
    }
  };
}
