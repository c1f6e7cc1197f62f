// Talking to the server.

const LOST =
  "The table's server does not answer. Check that “dominoes-rl play” is still running in its terminal.";

/** A request that failed. `status` is 0 if the server could not be reached. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(path, options = {}) {
  let response, text;
  try {
    response = await fetch(`api/${path}`, options);
    text = await response.text();
  } catch {
    throw new Refusal(0, LOST);
  }
  if (response.ok) return text;
  const explained = response.headers.get("Content-Type") === "application/json";
  const fallback = "The server ran into a fault. Its terminal says more.";
  throw new Refusal(response.status, (explained && JSON.parse(text).error) || fallback);
}

export const get = (path) => request(path).then(JSON.parse);

export function post(path, value) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(value) }).then(JSON.parse);
}

export const upload = (path, body) => request(path, { method: "POST", body }).then(JSON.parse);

/** Have the browser save a finished match as a record. */
export async function download(id) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([await request(`matches/${id}/record`)]));
  link.download = "dominoes-match.jsonl";
  link.click();
}
