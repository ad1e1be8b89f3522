// Lists what is wrong with the page as it now looks. It needs axe-core.
async function audit({ coloursOnly, mail }) {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((element) => element.checkVisibility());
  const faults = [];
  const want = (holds, fault) => holds || faults.push(fault);

  const runOnly = coloursOnly
    ? ["color-contrast", "link-in-text-block"]
    : ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", ...(mail ? [] : ["best-practice"])];
  const { violations, passes } = await axe.run({ runOnly, resultTypes: ["violations"], preload: false });
  for (const { id, nodes } of violations) faults.push(`${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`);
  want(coloursOnly || passes.length > 0, "axe-core checked nothing");
  if (coloursOnly) return faults;

  for (const box of [document.documentElement, ...shown(".table")]) {
    want(box.scrollWidth <= box.clientWidth, `<${box.localName}> scrolls sideways`);
  }
  want(!/%[!sd]/.test(document.body.innerText), "a message lacks its value");
  if (mail) return faults;

  want(shown("main :is(a[href], form button), nav a").length > 0, "there is no way onward");
  want(!all(":is([role=alert], [role=status], [aria-live]) [data-countdown]").length, "a countdown is read out as it ticks");

  if (innerWidth < 700) {
    const inSentence = (link) => [...link.parentNode.childNodes].some((node) => /\p{L}/u.test(node.nodeValue ?? ""));
    for (const target of shown(":is(a[href], button, summary, .input, .check label):not(.skip)")) {
      const { width, height } = target.getBoundingClientRect();
      const small = Math.min(width, height) < 43.5 && !(target.localName === "a" && inSentence(target));
      want(!small, `a touch target is ${width} by ${height}: ${target.outerHTML}`);
    }
  }
  for (const code of all(".codes code")) want(code.getClientRects().length === 1, "a recovery code wraps");

  for (const { hash } of all(".problems a")) want(document.getElementById(hash.slice(1)), "a problem links to no box");

  for (const { autocomplete, form } of all("input[type=password]")) {
    want(/^(new|current)-password$/.test(autocomplete), "a password box does not say which password it wants");
    want(all("[autocomplete~=username]", form).length, "a password box has no username beside it");
  }
  for (const { autocomplete, inputMode } of all("input.code[name=code]")) {
    want(autocomplete === "one-time-code" && inputMode === "numeric", "a code box gets no autofill or no keypad");
  }
  for (const box of all("input[name=identifier]:not([type=hidden])")) {
    want(box.getAttribute("autocomplete"), "an identifier box gets no autofill");
  }
  return faults;
}
