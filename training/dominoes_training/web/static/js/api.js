// Sends requests to the server. Every call may be given a `signal` that abandons it, and `doing`, the
// words to show if it takes long.

import { whileBusy } from "./busy.js";

const LOST =
  "The table's server does not answer. Check that “dominoes-rl play” is still running in its terminal.";

/** A request that failed. `status` is 0 if the server could not be reached. */
class Refusal extends Error {
  constructor(status, message, details = {}) {
    super(message);
    this.status = status;
    this.details = details;
  }
}

const KEY = "dominoes-table/key";
const headers = {}; // those that every request has

/** Send this edition with every request, so that a server with other agents or games refuses it. */
export const holdTo = (name) => (headers["Table-Edition"] = name);

/** Take the token out of the address, and exchange it for a cookie and a key. access.py says why both. */
export async function signIn() {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return;
  history.replaceState(history.state, "", location.pathname);
  headers.Authorization = `Bearer ${token}`;
  try {
    localStorage.setItem(KEY, (await post("session", {})).key);
  } catch (error) {
    if (error.status !== 401) return; // without storage, the token serves as long as the page is open
  }
  delete headers.Authorization;
}

function storedKey() {
  try {
    return localStorage.getItem(KEY) ?? "";
  } catch {
    return "";
  }
}

/** Reload the page at the same place and show `why` there. The promise never settles. */
function startAfresh(why) {
  history.replaceState({ ...history.state, outdated: why }, "");
  location.reload();
  return new Promise(() => {});
}

async function exchange(path, options) {
  let response, text;
  try {
    response = await fetch(`api/${path}`, { ...options, headers: { ...options.headers, ...headers, "Table-Key": storedKey() } });
    text = await response.text();
  } catch {
    options.signal?.throwIfAborted();
    throw new Refusal(0, LOST);
  }
  options.signal?.throwIfAborted();
  if (response.ok) return text;
  const details = response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : {};
  if (response.status === 412) return startAfresh(details.error);
  const fallback = "The table ran into an error. The terminal that runs it says more.";
  throw new Refusal(response.status, details.error || fallback, details);
}

// Without "no-store", a browser holds a request back while another for that address hangs.
const request = (path, { doing = "Loading…", ...options } = {}) =>
  whileBusy(doing, exchange(path, { cache: "no-store", ...options }));

export const get = (path, options) => request(path, options).then(JSON.parse);

export const upload = (path, body, options) => get(path, { method: "POST", body, ...options });

export const post = (path, value, options) =>
  upload(path, JSON.stringify(value), { headers: { "Content-Type": "application/json" }, ...options });

export const remove = (path) => get(path, { method: "DELETE" });

export const matchPath = (id) => `matches/${encodeURIComponent(id)}`;

/** Have the browser save a finished match as a record. */
export async function download(id) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([await request(`${matchPath(id)}/record`)]));
  link.download = "dominoes-match.jsonl";
  link.click();
}
