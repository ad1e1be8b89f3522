// WebOTP: the browser asks whether it may hand over the code from a text whose last line names this host.
export async function fill(input) {
  const waiting = new AbortController();
  addEventListener("pagehide", () => waiting.abort());
  const request = { otp: { transport: ["sms"] }, signal: waiting.signal };
  const text = await navigator.credentials.get(request).catch(() => null); // declined, or none came
  if (!text) return;
  input.value = text.code;
  // Only signing in goes on by itself. Anything else is agreed to by pressing its button.
  if (input.form.matches("[action^='/login/verify']")) input.form.querySelector("button")?.click();
}
