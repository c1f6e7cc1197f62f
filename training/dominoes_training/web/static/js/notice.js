// Shows the banner that explains what went wrong.

import { get } from "./api.js";
import { $ } from "./dom.js";

const PROBE_MS = 1500;
let showing = new AbortController();

/** Show `message`, with a button for `act` if that is given. Turn `focus` off if that action loses work. */
export function notify(message, act = null, label = "Try again", { focus = true } = {}) {
  dismiss();
  showing = new AbortController();
  $("notice").hidden = false;
  $("notice-text").textContent = message;
  $("notice-act").hidden = !act;
  $("notice-act").textContent = label;
  $("notice-close").hidden = false;
  $("notice-act").onclick = () => {
    dismiss();
    act();
  };
  $("notice").scrollIntoView({ block: "nearest" });
  if (act && focus) $("notice-act").focus();
}

/** Explain a failed request, unless it was abandoned. Give `retry` if the screen cannot continue without it. */
export function complain(error, retry = null) {
  if (error.name === "AbortError") return;
  notify(error.message, retry);
  $("notice-close").hidden = Boolean(retry);
  if (error.status === 0) awaitServer(retry, showing.signal);
}

/** Poll the server. When it answers again, dismiss the notice and retry. */
function awaitServer(retry, signal) {
  const found = () => {
    dismiss();
    retry?.();
  };
  const probe = () => get("options", { signal }).then(found, () => awaitServer(retry, signal));
  if (!signal.aborted) setTimeout(probe, PROBE_MS);
}

export function dismiss() {
  showing.abort();
  $("notice").hidden = true;
}

$("notice-close").onclick = dismiss;
