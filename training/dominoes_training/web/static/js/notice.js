// The banner that explains what went wrong.

import { $ } from "./dom.js";

export function notify(message, retry = null) {
  $("notice").hidden = false;
  $("notice-text").textContent = message;
  $("notice-retry").hidden = !retry;
  $("notice-close").hidden = Boolean(retry);
  $("notice-retry").onclick = () => {
    dismiss();
    retry();
  };
  $("notice").scrollIntoView({ block: "nearest" });
  if (retry) $("notice-retry").focus();
}

export function dismiss() {
  $("notice").hidden = true;
}

$("notice-close").onclick = dismiss;
