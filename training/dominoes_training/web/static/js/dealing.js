// Starts a match.

import { post } from "./api.js";
import { complain } from "./notice.js";
import { go, screenSignal } from "./screens.js";

let pending = null; // the latest deal that was asked for, until it is answered

/** Deal a match and go to it. A second request for the same setup is ignored until the first is answered. */
export async function deal(setup) {
  const asked = JSON.stringify(setup);
  if (pending === asked) return;
  pending = asked;
  try {
    const frame = await post("matches", setup, { signal: screenSignal(), doing: "Dealing…" });
    if (setup.watch) return go({ screen: "replay", id: frame.id }, { position: 0, running: true });
    go({ screen: "play", id: frame.id }, { frame });
  } catch (error) {
    complain(error);
  } finally {
    if (pending === asked) pending = null;
  }
}
