// Asks how the page's text or mail fares, and takes back "we have sent" if it could not go.

// Seconds. By the end of the first list, the server calls a message late if it has not gone.
const whileFine = [0.3, 1, 2, 3, 5];
const whileLate = [5, 10, 15, 30]; // after these, a reload asks again

export async function follow(trouble) {
  for (const [asked, pause] of [...whileFine, ...whileLate].entries()) {
    if (asked >= whileFine.length && trouble.hidden) return;
    await new Promise((resume) => setTimeout(resume, pause * 1000));
    const reply = await fetch(trouble.dataset.delivery, { cache: "no-store" }).catch(() => {});
    if (!reply?.ok) continue;
    const progress = await reply.text();
    trouble.querySelector("[data-late]").hidden = progress === "lost";
    trouble.hidden = !progress;
    for (const claim of document.querySelectorAll("[data-sent]")) claim.hidden = !trouble.hidden;
    if (progress === "lost") return;
  }
}
