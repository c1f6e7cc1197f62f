// Says what the page is waiting for, once the wait is long enough to notice.

import { $ } from "./dom.js";

const DELAY_MS = 500;
const waits = new Set();

function refresh() {
  $("busy").textContent = [...waits].at(-1)?.words ?? "";
}

/** Return the outcome of `promise`, and show `words` while it is slow. */
export function whileBusy(words, promise) {
  const wait = { words };
  const timer = setTimeout(() => {
    waits.add(wait);
    refresh();
  }, DELAY_MS);
  return promise.finally(() => {
    clearTimeout(timer);
    if (waits.delete(wait)) refresh();
  });
}
