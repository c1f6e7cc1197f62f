// The person's own match: sending their moves, and asking for the bots' at a watchable pace.

import { clearAdvice, showAdvice } from "./advice.js";
import { download, get, post } from "./api.js";
import { bindChoosing } from "./choosing.js";
import { $, bindKeys } from "./dom.js";
import { dismiss, notify } from "./notice.js";
import { pause } from "./pace.js";
import { countRound, save } from "./saved.js";
import { drawScene } from "./scene.js";
import { tileName } from "./tile.js";

// The focus is moved along for people who use keys; for the others it would pick a tile unasked.
let usingKeys = false;
document.addEventListener("keydown", () => (usingKeys = true), true);
document.addEventListener("pointerdown", () => (usingKeys = false), true);

function stateOf({ over, result, legal }) {
  if (result) return over ? "match-over" : "round-over";
  return legal.length ? "your-turn" : "waiting";
}

/** Run the match from the frame `first` until `signal` aborts. `go` leads to the other screens. */
export function playMatch(first, signal, go) {
  const path = `matches/${first.id}`;
  const chooser = bindChoosing(play, signal);
  let frame, timer;
  let busy = false;
  let hinting = false;

  const legal = (kind) => frame.legal.find((move) => move.kind === kind);

  function show(next) {
    if (signal.aborted) return;
    frame = next;
    const state = stateOf(frame);
    const elsewhere = document.activeElement.closest("#bar");
    drawScene(frame, () => drawButtons(state));
    chooser.offer(frame);
    if (frame.result) countRound(frame);
    if (frame.over) save((data) => data.match === frame.id && (data.match = ""));
    if (usingKeys && !elsewhere) {
      $("dock").querySelector(".playable, .primary:not([hidden])")?.focus();
    }
    clearTimeout(timer);
    if (state === "waiting") timer = setTimeout(advance, pause(frame));
  }

  function drawButtons(state) {
    $("table").dataset.state = state;
    for (const kind of ["draw", "pass"]) {
      $(kind).disabled = !legal(kind);
      $(kind).classList.toggle("primary", Boolean(legal(kind)));
    }
    $("hint").disabled = state !== "your-turn";
    const visible = { "round-over": ["next"], "match-over": ["again", "review", "download"] };
    for (const button of $("actions").children) {
      button.hidden = !(visible[state] ?? ["draw", "pass", "hint"]).includes(button.id);
    }
  }

  function recover(error) {
    if (signal.aborted) return;
    const reload = () => get(path).then(show, recover);
    if (error.status === 404) return go.gone(error);
    if (error.status !== 400 && error.status !== 409) return notify(error.message, reload);
    notify(error.message);
    reload();
  }

  async function send(verb, extra) {
    if (busy) return;
    busy = true;
    const reply = post(`${path}/${verb}`, { position: frame.position, ...extra });
    await reply.finally(() => (busy = false)).then(show, recover);
  }

  function play(move) {
    if (!move) return undefined;
    dismiss();
    return send("play", { action: move.action });
  }

  const advance = () => send("advance");

  async function hint() {
    if (!frame.legal.length || hinting || busy) return;
    const asked = frame;
    hinting = true;
    showAdvice("Search is thinking…", []);
    try {
      const { options } = await post(`${path}/hint`, { position: asked.position });
      if (frame !== asked || signal.aborted) return;
      const [best] = options;
      showAdvice("Your chance of winning the match", options, best.action, "suggested");
      if (best.tile) chooser.choose(tileName(best.tile));
    } catch (error) {
      clearAdvice();
      recover(error);
    } finally {
      hinting = false;
    }
  }

  const clicks = {
    draw: () => play(legal("draw")),
    pass: () => play(legal("pass")),
    hint,
    next: advance,
    again: () => go.deal({ ...frame.setup, daily: null }),
    review: () => go.replay(frame.id),
    download: () => download(frame.id).catch(recover),
  };
  for (const [id, act] of Object.entries(clicks)) {
    $(id).addEventListener("click", () => act(), { signal });
  }
  const enter = (event) => event.target === document.body && !$("next").hidden && advance();
  bindKeys({ d: clicks.draw, p: clicks.pass, h: hint, enter }, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
  show(first);
}
